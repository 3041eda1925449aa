/* What the descriptors of selection share. */
#pragma once

#include <samebits/descriptor.h>

/* Orders, tables and draws without replacement keep an index in 32 bits. */
#define MOST_ITEMS INT64_C(0xFFFFFFFF)

#define ALL_TYPES (SB_TYPE_BIT(SB_TYPE_COUNT) - 1)
#define ONE_OUTPUT SB_OUTPUTS(SB_OUTPUT("out", SB_EXTENT_ELEMENTS))

#define WEIGHTS_FIELDS                                                                             \
    .inner_axes = SB_WHOLE, .domain = SB_NON_NEGATIVE, .precision = SB_PRECISION_FLOAT64,          \
    SB_EXAMPLE(0.01, 4)

#define COPIED_X(axes)                                                                             \
    SB_PARAM("x", "The tensor; a batch of keys has its leading axes.", SB_ROLE_INPUT,              \
             .flags = SB_PARAM_REQUIRED | SB_PARAM_COPIED | SB_PARAM_DIFFERENTIABLE,               \
             .derivative = "scatter(grad, self(x=positions(x), dtype=None), x)",                   \
             .inner_axes = SB_AFTER_KEYS, .example_axes = (axes), SB_EXAMPLE(0, 120))

/* Gives the result the axes of a tensor, from `first` on. */
static inline void take_axes(sb_problem_output *result, const sb_inner *of, int first) {
    for (int axis = first; axis < of->rank; axis++) {
        result->extents[result->rank++] = of->extents[axis];
    }
}
