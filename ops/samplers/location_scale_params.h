/* The parameters of the laws that location_scale.h draws. */
#pragma once

#include "../backward_params.h"

#include "location_scale_order.h"

#define LOC_AND_SCALE                                                                              \
    SB_PARAMS([LOC] = SB_PARAM("loc", "The location, which is the mode of the distribution.",      \
                               .default_value = 0, .domain = SB_FINITE, SB_EXAMPLE(-1, 1),         \
                               .backward = SB_PASS_GRADIENT),                                      \
              [SCALE] =                                                                            \
                  SB_PARAM("scale", "The scale, which multiplies a standard draw.",                \
                           .default_value = 1, .domain = SB_NON_NEGATIVE, SB_EXAMPLE(0.25, 2),     \
                           .backward = GRAD_TIMES(SB_RESULT("b", STANDARD_DRAW("loc", "scale")))))
