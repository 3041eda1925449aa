/* A plugin as the first release built it, which the library must refuse before it reads its op. */
#include "0.1.0/samebits.h"

const sb_plugin *sb_plugin_entry(const sb_host *host) {
    static const sb_output out = {sizeof out, "out", SB_EXTENT_ELEMENTS};
    static const sb_output *const outputs[] = {&out, NULL};
    static const sb_param *const params[] = {NULL};
    static const sb_op ramp = {sizeof ramp,
                               "ramp",
                               1,
                               "Each element's index.",
                               SB_FORM_ELEMENTS,
                               .types = SB_FLOAT_TYPES,
                               .default_type = SB_FLOAT32,
                               .params = params,
                               .outputs = outputs};
    static const sb_op *const ops[] = {&ramp};
    static const sb_plugin plugin = {sizeof plugin, SB_PLUGIN_ABI, "ramp", ops, 1};
    (void)host;
    return &plugin;
}
