/* The parameters of the ops that chance.h decides. */
#pragma once

#include <samebits/descriptor.h>

#define CHANCE_INPUT(name, summary, ...)                                                           \
    SB_PARAM(name, summary, SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-4, 4),          \
             __VA_ARGS__)

/* shape/batch.c acts on this, so no kernel reads it. */
#define CHANCE_NOISE_SHAPE                                                                         \
    SB_PARAM("noise_shape",                                                                        \
             "The shape of the mask, which broadcasts to the full tensor. For example, (n, c, 1, " \
             "1) drops whole channels of a batch of images.",                                      \
             SB_ROLE_SIZES, .flags = SB_PARAM_OPTIONAL, SB_EXAMPLE(.sets = 4))

#define CHANCE_P(summary)                                                                          \
    SB_PARAM("p", summary, .precision = SB_PRECISION_FLOAT64, .flags = SB_PARAM_REQUIRED,          \
             .domain = SB_PROBABILITY, SB_EXAMPLE(0.0625, 0.75))
