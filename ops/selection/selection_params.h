/* What the descriptors of selection share. */
#pragma once

#include <samebits/descriptor.h>

/* Orders, tables and draws without replacement keep an index in 32 bits. */
#define MOST_ITEMS INT64_C(0xFFFFFFFF)

#define ALL_TYPES (SB_TYPE_BIT(SB_TYPE_COUNT) - 1)

#define WEIGHTS_FIELDS                                                                             \
    .role = SB_ROLE_TENSOR, .domain = SB_NON_NEGATIVE, .precision = SB_PRECISION_FLOAT64

#define COPIED_X(example_axes)                                                                     \
    SB_PARAM("x", "The tensor; a batch of keys has its leading axes.", SB_ROLE_INPUT,              \
             .flags = SB_PARAM_REQUIRED | SB_PARAM_COPIED | SB_PARAM_DIFFERENTIABLE,               \
             .derivative = "scatter(grad, self(x=positions(x), dtype=None), x)", .axes = "...",    \
             SB_EXAMPLE(0, 120, .axes = (example_axes)))
