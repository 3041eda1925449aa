/* The data of a least-squares problem. */
#pragma once

#include <samebits/descriptor.h>

#define LINEAR_OP                                                                                  \
    .form = SB_FORM_SHAPED, .flags = SB_OP_BAD_RESULTS, .types = SB_FLOAT_TYPES,                   \
    .default_type = SB_FLOAT32

#define LINEAR_X(...)                                                                              \
    SB_PARAM("x", "The data, with a row for each of the N samples.", SB_ROLE_INPUT,                \
             .axes = "samples,features", SB_EXAMPLE(-1, 1, .axes = "n 7"), __VA_ARGS__)
#define LINEAR_Y(...)                                                                              \
    SB_PARAM("y", "The target of each sample.", SB_ROLE_INPUT, .axes = "samples",                  \
             SB_EXAMPLE(-2, 2), __VA_ARGS__)
#define LINEAR_THETA(summary, example_sets, ...)                                                   \
    SB_PARAM("theta", summary, __VA_ARGS__, .axes = "features",                                    \
             SB_EXAMPLE(-1, 1, example_sets, .axes = "7"))
