/* The parameters that the normal's family shares. */
#pragma once

#include <samebits/descriptor.h>

#define NORMAL_MEAN(formula)                                                                       \
    SB_PARAM("mean", "The normal's mean.", .flags = SB_PARAM_DIFFERENTIABLE, .default_value = 0,   \
             .domain = SB_FINITE, SB_EXAMPLE(-1, 1), .derivative = (formula))

#define NORMAL_STD(formula, ...)                                                                   \
    SB_PARAM("std", "The normal's standard deviation.", .flags = SB_PARAM_DIFFERENTIABLE,          \
             .default_value = 1, .domain = __VA_ARGS__, SB_EXAMPLE(0.25, 2),                       \
             .derivative = (formula))
