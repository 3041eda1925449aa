#include "ops/selection/selection_params.h"

static const sb_param size = {sizeof(sb_param),
                              "size",
                              "The result's last extents; earlier axes stay whole.",
                              .role = SB_ROLE_SIZES,
                              .flags = SB_PARAM_REQUIRED,
                              .example_axes = "2 2"};

/* Sizes may reach into the keys' batch, which they must then leave whole. */
static const char *shapes(sb_shaping *call) {
    const DLTensor *whole = call->args[0].as.tensor;
    const sb_inner *sizes = &call->inner[1];
    sb_problem_output *result = &call->outputs[0];
    if (sizes->rank > whole->ndim) {
        return "no more sizes than x has axes";
    }
    take_axes(result, &call->inner[0], 0);
    for (int back = 1; back <= sizes->rank; back++) {
        const int64_t wanted = sizes->extents[sizes->rank - back],
                      extent = whole->shape[whole->ndim - back];
        if (wanted > extent) {
            return "a size that fits in x";
        }
        if (back <= result->rank) {
            result->extents[result->rank - back] = wanted;
        } else if (wanted != extent) {
            return "a size that leaves the keys' batch whole";
        }
    }
    return NULL;
}

SB_DEFINE_OP(.name = "random_crop", .version = 1,
             .summary = "A copy of a window of x, at a random place, all places as likely.",
             .form = SB_FORM_SHAPED, .shapes = shapes, .flags = SB_OP_KEYED | SB_OP_WIDE,
             .types = ALL_TYPES, .default_type = SB_FLOAT32, .outputs = ONE_OUTPUT,
             .params = SB_PARAMS(COPIED_X("n 3 4"), &size));
