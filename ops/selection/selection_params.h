/* What the descriptors of selection share. */
#pragma once

#include <samebits/descriptor.h>

/* Orders, tables and draws without replacement keep an index in 32 bits. */
#define MOST_ITEMS INT64_C(0xFFFFFFFF)

#define ALL_TYPES (SB_TYPE_BIT(SB_TYPE_COUNT) - 1)

#define WEIGHTS_FIELDS                                                                             \
    .role = SB_ROLE_TENSOR, .domain = SB_NON_NEGATIVE, .precision = SB_PRECISION_FLOAT64

/* `op` is the backward op, which only copies. The rest are its bindings. */
#define COPIED_INPUT(name, summary, example_axes, op, ...)                                         \
    SB_PARAM(name, summary, SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED | SB_PARAM_COPIED,           \
             .axes = "...", SB_EXAMPLE(0, 120, .axes = (example_axes)),                            \
             .backward = SB_BACKWARD_WITH(op, SB_BINDINGS(__VA_ARGS__), .keeps_type = 1))
#define COPIED_X(...)                                                                              \
    COPIED_INPUT("x", "The input. With a batch of keys, its leading axes are that batch.",         \
                 __VA_ARGS__)
#define COPIED_GRAD(...)                                                                           \
    COPIED_INPUT("grad", "The gradient with respect to the forward op's result.", __VA_ARGS__)
