/* The data of a least-squares problem, and its shape rule. */
#pragma once

#include <samebits/descriptor.h>

#define LINEAR_OP                                                                                  \
    .form = SB_FORM_SHAPED, .flags = SB_OP_BAD_RESULTS, .types = SB_FLOAT_TYPES,                   \
    .default_type = SB_FLOAT32

#define LINEAR_X(...)                                                                              \
    SB_PARAM("x", "The matrix [..., N, D], a sample in each row.", SB_ROLE_INPUT,                  \
             SB_EXAMPLE(-1, 1), .inner_axes = 2, .example_axes = "n 7", __VA_ARGS__)
#define LINEAR_Y(...)                                                                              \
    SB_PARAM("y", "The targets [..., N].", SB_ROLE_INPUT, SB_EXAMPLE(-2, 2), .inner_axes = 1,      \
             .example_axes = "n", __VA_ARGS__)
#define LINEAR_THETA(summary, ...)                                                                 \
    SB_PARAM("theta", summary, __VA_ARGS__, SB_EXAMPLE(-1, 1), .inner_axes = 1, .example_axes = "7")

/* The first output has an entry for each column of x. */
static inline const char *shape_coefficients(sb_shaping *call, int theta) {
    const sb_inner *x = &call->inner[0], *y = &call->inner[1], *start = &call->inner[theta];
    if (x->rank != 2 || y->rank != 1 || y->extents[0] != x->extents[0]) {
        return "x [..., N, D] and y [..., N], a target for each row of x";
    }
    if (call->args[theta].kind != SB_NONE &&
        (start->rank != 1 || start->extents[0] != x->extents[1])) {
        return "x [..., N, D] and theta [..., D], a coefficient for each column of x";
    }
    call->outputs[0].rank = 1;
    call->outputs[0].extents[0] = x->extents[1];
    return NULL;
}
