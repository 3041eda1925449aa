#include "../arithmetic_params.h"
#include "params.h"

static const char *rule(sb_shaping *call) {
    const sb_inner *x = &call->inner[X], *indices = &call->inner[INDICES],
                   *size = &call->inner[SIZE];
    bool fits = size->rank > 0 && x->rank == indices->rank + size->rank - 1;
    double count = 1;
    for (int axis = 0; fits && axis < x->rank; axis++) {
        const bool counts = axis < indices->rank;
        fits = x->extents[axis] ==
               (counts ? indices->extents[axis] : size->extents[axis - indices->rank + 1]);
        count *= counts ? (double)x->extents[axis] : 1;
    }
    if (!fits) {
        return "an x with the axes of indices, and then all but the first of size";
    }
    sb_follow_axis(&call->outputs[0], SIZE, 0);
    for (int axis = indices->rank; axis < x->rank; axis++) {
        sb_follow_axis(&call->outputs[0], X, axis);
    }
    return count > UINT32_MAX || size->extents[0] > UINT32_MAX ? "fewer than 2^32 indices and rows"
                                                               : NULL;
}

SB_DEFINE_OP(.name = "scatter_add",
             .summary = "Starts from zeros, and adds each item of x to the row that its index "
                        "selects. The order of the additions depends only on the indices. It is "
                        "the backward pass of choice.",
             SHAPED_OP(SB_OP_BACKWARD, "*"), .rule = rule,
             .params =
                 SB_PARAMS([X] = SB_PARAM("x", "An item for each index.", SB_ROLE_INPUT,
                                          .flags = SB_PARAM_REQUIRED | SB_PARAM_SHARED, .axes = "*",
                                          .types = SB_FLOAT_TYPES, SB_EXAMPLE(-4, 4, .axes = "n 3"),
                                          .backward = SB_BACKWARD("gather", SB_GRAD("x"))),
                           [INDICES] = ROW_INDICES(.flags = SB_PARAM_REQUIRED | SB_PARAM_SHARED,
                                                   .axes = "*", SB_EXAMPLE(0, 5, .axes = "n")),
                           [SIZE] = SB_PARAM(
                               "size", "The result's shape: its rows, then the shape of an item.",
                               SB_ROLE_SIZES, .flags = SB_PARAM_REQUIRED,
                               SB_EXAMPLE(.axes = "5 3"))));
