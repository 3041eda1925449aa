#include "../arithmetic_params.h"
#include "../axes.h"
#include "params.h"

static const char *rule(sb_shaping *call) {
    const int rank = call->inner[X].rank;
    const int64_t summed = named_axes(&call->inner[AXIS], call->args[AXIS].kind != SB_NONE, rank);
    for (int axis = 0; summed >= 0 && axis < rank; axis++) {
        if (!(summed >> axis & 1)) {
            sb_follow_axis(&call->outputs[0], X, axis);
        } else if (call->options[KEEPDIMS]) {
            sb_constant_axis(&call->outputs[0], 1);
        }
    }
    return summed < 0 ? DISTINCT_AXES : NULL;
}

SB_DEFINE_OP(.name = "sum",
             .summary = "Sums x over some axes. The terms are added pairwise in row-major order, "
                        "so the result does not depend on the memory layout.",
             SHAPED_OP(0, "*"), .rule = rule,
             .params =
                 SB_PARAMS([X] = SB_PARAM("x", "The values to add up.", SB_ROLE_INPUT,
                                          .flags = SB_PARAM_REQUIRED, .axes = "*",
                                          .types = SB_FLOAT_TYPES,
                                          SB_EXAMPLE(-4, 4, .axes = "2 n 9"),
                                          .backward = SB_BACKWARD("sum_backward", SB_GRAD("grad"),
                                                                  SB_OWN_SHAPE("size"))),
                           [AXIS] = SUMMED_AXES("The axis or axes to sum over, where -1 is the "
                                                "last. By default, all axes are summed.",
                                                2),
                           [KEEPDIMS] = SB_PARAM(
                               "keepdims",
                               "Whether the summed axes stay in the result, with a size of 1.",
                               SB_ROLE_FLAG)));
