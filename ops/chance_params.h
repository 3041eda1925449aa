/* The parameters of the ops that chance.h decides. */
#pragma once

#include <samebits/descriptor.h>

#define CHANCE_INPUT(name, summary, ...)                                                           \
    SB_PARAM(name, summary, SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-4, 4),          \
             __VA_ARGS__)

#define CHANCE_P(summary)                                                                          \
    SB_PARAM("p", summary, .precision = SB_PRECISION_FLOAT64, .flags = SB_PARAM_REQUIRED,          \
             .domain = SB_PROBABILITY, SB_EXAMPLE(0.0625, 0.75))
