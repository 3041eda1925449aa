#include "../arithmetic_params.h"
#include "params.h"

static const char *rule(sb_shaping *call) {
    const int drawn = call->inner[INDICES].rank, rank = drawn + call->inner[X].rank - 1;
    for (int axis = 0; rank <= SB_MAX_RANK && axis < rank; axis++) {
        sb_follow_axis(&call->outputs[0], axis < drawn ? INDICES : X,
                       axis < drawn ? axis : axis - drawn + 1);
    }
    return rank > SB_MAX_RANK ? "a result with at most 32 axes" : NULL;
}

SB_DEFINE_OP(.name = "gather",
             .summary = "Returns the row of x that each index selects, or zeros for an index that "
                        "is out of range. It is the backward pass of scatter_add.",
             SHAPED_OP(SB_OP_BACKWARD, "*"), .rule = rule,
             .params =
                 SB_PARAMS([X] = SB_PARAM("x", "The input, as rows.", SB_ROLE_INPUT,
                                          .flags = SB_PARAM_REQUIRED | SB_PARAM_SHARED,
                                          .axes = "rows,...", .types = SB_FLOAT_TYPES,
                                          SB_EXAMPLE(-4, 4, .axes = "6 3"),
                                          .backward = SB_BACKWARD("scatter_add", SB_GRAD("x"),
                                                                  SB_OWN_SHAPE("size"))),
                           [INDICES] = ROW_INDICES(.flags = SB_PARAM_REQUIRED | SB_PARAM_SHARED,
                                                   .axes = "*", SB_EXAMPLE(0, 5, .axes = "n"))));
