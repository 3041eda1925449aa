/* The parameters that the normal's family shares. */
#pragma once

#include "../backward_params.h"

#define NORMAL_MEAN(call)                                                                          \
    SB_PARAM("mean", "The mean of the normal distribution.", .default_value = 0,                   \
             .domain = SB_FINITE, SB_EXAMPLE(-1, 1), .backward = (call))

#define NORMAL_STD(call, ...)                                                                      \
    SB_PARAM("std", "The standard deviation of the normal distribution.", .default_value = 1,      \
             .domain = __VA_ARGS__, SB_EXAMPLE(0.25, 2), .backward = (call))
