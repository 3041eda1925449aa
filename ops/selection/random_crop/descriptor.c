#include "ops/selection/selection_params.h"

enum { X, SIZE };

static const sb_param size = {
    sizeof(sb_param),
    "size",
    "The size of the window along the last axes. Earlier axes are kept whole.",
    .role = SB_ROLE_SIZES,
    .flags = SB_PARAM_REQUIRED,
    SB_EXAMPLE(.axes = "2 2")};

/* Sizes may reach into the keys' batch, which they must then leave whole. */
static const char *rule(sb_shaping *call) {
    const DLTensor *whole = call->args[X].as.tensor;
    const sb_inner *sizes = &call->inner[SIZE];
    const int core_rank = call->inner[X].rank, kept = core_rank - sizes->rank;
    if (sizes->rank > whole->ndim) {
        return "no more sizes than x has axes";
    }
    for (int back = 1; back <= sizes->rank; back++) {
        const int64_t wanted = sizes->extents[sizes->rank - back],
                      extent = whole->shape[whole->ndim - back];
        if (wanted > extent) {
            return "a size that fits in x";
        }
        if (back > core_rank && wanted != extent) {
            return "a size that leaves the keys' batch whole";
        }
    }
    for (int axis = 0; axis < core_rank; axis++) {
        sb_follow_axis(&call->outputs[0], axis < kept ? X : SIZE, axis < kept ? axis : axis - kept);
    }
    return NULL;
}

SB_DEFINE_OP(.name = "random_crop", .version = 1,
             .summary = "Copies a window of x from a uniformly random position.",
             .form = SB_FORM_SHAPED, .rule = rule, .flags = SB_OP_KEYED | SB_OP_WIDE,
             .types = ALL_TYPES, .default_type = SB_FLOAT32,
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "*")),
             .params = SB_PARAMS([X] = COPIED_X("n 3 4", "random_crop_backward", SB_GRAD("grad"),
                                                SB_OWN_SHAPE("size")),
                                 [SIZE] = &size));
