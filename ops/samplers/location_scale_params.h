/* The parameters of the laws that location_scale.h draws. */
#pragma once

#include <samebits/descriptor.h>

#include "location_scale_order.h"

#define LOC_AND_SCALE                                                                              \
    SB_PARAMS([LOC] = SB_PARAM("loc", "The mode.", .flags = SB_PARAM_DIFFERENTIABLE,               \
                               .default_value = 0, .domain = SB_FINITE, SB_EXAMPLE(-1, 1),         \
                               .derivative = "grad"),                                              \
              [SCALE] = SB_PARAM("scale", "The factor on a standard draw.",                        \
                                 .flags = SB_PARAM_DIFFERENTIABLE, .default_value = 1,             \
                                 .domain = SB_NON_NEGATIVE, SB_EXAMPLE(0.25, 2),                   \
                                 .derivative = "grad * self(loc=0, scale=1)"))
