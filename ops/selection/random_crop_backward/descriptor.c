#include "ops/selection/selection_params.h"

enum { GRAD, SIZE };

/* Sizes that reach into the keys' batch are ignored there, since the result has the whole batch. */
static const char *rule(sb_shaping *call) {
    const sb_inner *window = &call->inner[GRAD], *sizes = &call->inner[SIZE];
    const int kept = window->rank - sizes->rank;
    for (int axis = 0; axis < window->rank; axis++) {
        if (axis >= kept && sizes->extents[axis - kept] < window->extents[axis]) {
            return "a size that grad fits in";
        }
        sb_follow_axis(&call->outputs[0], axis < kept ? GRAD : SIZE,
                       axis < kept ? axis : axis - kept);
    }
    return NULL;
}

SB_DEFINE_OP(.name = "random_crop_backward", .version = 1,
             .summary = "Returns zeros, with grad in the window that random_crop took.",
             .form = SB_FORM_SHAPED, .rule = rule,
             .flags = SB_OP_KEYED | SB_OP_WIDE | SB_OP_BACKWARD, .draws_as = "random_crop",
             .types = ALL_TYPES, .default_type = SB_FLOAT32,
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "*")),
             .params = SB_PARAMS([GRAD] = COPIED_GRAD("n 2 2", "random_crop", SB_GRAD("x"),
                                                      SB_OWN_SHAPE("size")),
                                 [SIZE] = SB_PARAM(
                                     "size",
                                     "The sizes of the last axes of the tensor that was cropped.",
                                     SB_ROLE_SIZES, .flags = SB_PARAM_REQUIRED,
                                     SB_EXAMPLE(.axes = "3 4"))));
