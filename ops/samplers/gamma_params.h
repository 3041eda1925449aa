/* The parameters that the gamma's family shares. Their examples lie on both sides of alpha = 1. */
#pragma once

#include "../backward_params.h"

#define GAMMA_SHAPE(name, summary, call)                                                           \
    SB_PARAM(name, summary, .flags = SB_PARAM_REQUIRED, .domain = SB_POSITIVE,                     \
             SB_EXAMPLE(0.0625, 4), .backward = (call))

/* The implicit gradient of a shape. `draws` is a call that makes them again, in float32 at least.
 */
#define IMPLICIT(law, draws, ...)                                                                  \
    SB_BACKWARD("implicit_backward", SB_CHOICE("law", law), SB_RESULT("x", draws), __VA_ARGS__)

/* Unlike the draws, their logarithms cannot underflow. */
#define LOG_DRAWS SELF_WITH(SB_NUMBER("log", 1))

#define GAMMA_DEGREES(law)                                                                         \
    GAMMA_SHAPE("df", "The degrees of freedom, which need not be an integer.",                     \
                IMPLICIT(law, SELF_AGAIN, SB_GRAD("grad"), SB_SAVED("alpha", "df")))

#define GAMMA_LOG                                                                                  \
    SB_PARAM("log", "Whether to return the logarithm of each draw, which does not underflow.",     \
             SB_ROLE_FLAG, .default_value = 0)
