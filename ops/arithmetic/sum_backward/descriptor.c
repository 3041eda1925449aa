#include "../arithmetic_params.h"
#include "../axes.h"
#include "params.h"

static const char *rule(sb_shaping *call) {
    const sb_inner *grad = &call->inner[GRAD], *size = &call->inner[SIZE];
    const bool has_axis = call->args[AXIS].kind != SB_NONE, keeps = call->options[KEEPDIMS];
    const bool has_size = call->args[SIZE].kind != SB_NONE;
    const int rank = has_size ? size->rank : grad->rank + (keeps ? 0 : call->inner[AXIS].rank);
    const int64_t summed = rank > SB_MAX_RANK ? -1 : named_axes(&call->inner[AXIS], has_axis, rank);
    const char *misfit = "a grad with the shape of the sum of a tensor of that size";
    int read = 0;
    for (int axis = 0; summed >= 0 && axis < rank; axis++) {
        const bool is_summed = summed >> axis & 1, is_read = keeps || !is_summed;
        const int64_t extent = is_summed ? 1 : has_size ? size->extents[axis] : -1;
        if (is_read && (read == grad->rank || (extent >= 0 && grad->extents[read] != extent))) {
            return misfit;
        }
        if (!is_summed) {
            sb_follow_axis(&call->outputs[0], GRAD, read);
        } else if (has_size) {
            sb_follow_axis(&call->outputs[0], SIZE, axis);
        } else {
            sb_constant_axis(&call->outputs[0], 1);
        }
        read += is_read;
    }
    return summed < 0 ? DISTINCT_AXES : read < grad->rank ? misfit : NULL;
}

/* No example has a size, since none would suit both settings of keepdims. */
SB_DEFINE_OP(.name = "sum_backward",
             .summary = "Repeats the gradient of a sum along the axes that were summed.",
             SHAPED_OP(SB_OP_BACKWARD, "*"), .rule = rule,
             .params =
                 SB_PARAMS([GRAD] = SB_PARAM("grad", "The gradient with respect to the sum.",
                                             SB_ROLE_INPUT,
                                             .flags = SB_PARAM_REQUIRED | SB_PARAM_SHARED,
                                             .axes = "*", .types = SB_FLOAT_TYPES,
                                             SB_EXAMPLE(-4, 4, .axes = "n 1 9"),
                                             .backward = SB_BACKWARD("sum", SB_GRAD("x"))),
                           [AXIS] = SUMMED_AXES("The argument of this name that sum was given.", 0),
                           [KEEPDIMS] = SB_PARAM("keepdims",
                                                 "The argument of this name that sum was given.",
                                                 SB_ROLE_FLAG),
                           [SIZE] = SB_PARAM("size",
                                             "The shape of the tensor that was summed. By default, "
                                             "each summed axis gets a size of 1.",
                                             SB_ROLE_SIZES, .flags = SB_PARAM_OPTIONAL,
                                             SB_EXAMPLE(.sets = 4))));
