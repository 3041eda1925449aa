#include "ops/selection/selection_params.h"
#include "params.h"

static const sb_param axis = {
    sizeof(sb_param), "axis",
    "The axis to shuffle. With a batch of keys, it is counted from the first axis after the batch.",
    .role = SB_ROLE_AXIS};

static const char *rule(sb_shaping *call) {
    return call->inner[X].extents[call->options[AXIS]] > MOST_ITEMS ? "an axis shorter than 2^32"
                                                                    : NULL;
}

SB_DEFINE_OP(
        .name = "shuffle", .version = 1,
        .summary = "Returns a copy of x whose slices along one axis are in a uniformly random "
                   "order. The order depends only on the key and on the length of that axis.",
        .form = SB_FORM_SHAPED, .rule = rule, .flags = SB_OP_KEYED | SB_OP_WIDE, .types = ALL_TYPES,
        .default_type = SB_FLOAT32, .outputs = SB_OUTPUTS(SB_OUTPUT("out", "...")),
        .params =
            SB_PARAMS([X] = COPIED_X("n 2", "shuffle_backward", SB_GRAD("grad")), [AXIS] = &axis));
