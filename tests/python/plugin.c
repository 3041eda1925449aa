/* Descriptors without kernels, for test_package.py: two versions of an op whose required
 * parameter follows one with a default. */
#include <samebits/descriptor.h>

static const sb_param low = {sizeof(sb_param), "low", "The lower bound."};
static const sb_param high = {sizeof(sb_param), "high", "The upper bound.",
                              .flags = SB_PARAM_REQUIRED};

static const sb_op first = {
    sizeof(sb_op),        "between",        1,
    "The first version.", SB_FLOAT_SAMPLER, .params = SB_PARAMS(&low, &high)};
static const sb_op second = {sizeof(sb_op),         "between",        2,
                             "The second version.", SB_FLOAT_SAMPLER, .params = SB_PARAMS(&high)};

const sb_plugin *sb_plugin_entry(const sb_host *host) {
    static const sb_op *const ops[] = {&second, &first};
    static const sb_plugin plugin = {sizeof plugin, SB_PLUGIN_ABI, "between", .ops = ops,
                                     .op_count = 2};
    (void)host;
    return &plugin;
}
