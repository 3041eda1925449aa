/* The parameters that the gamma's family shares. Their examples lie on both sides of alpha = 1. */
#pragma once

#include <samebits/descriptor.h>

#define GAMMA_SHAPE(name, summary, formula)                                                        \
    SB_PARAM(name, summary, .flags = SB_PARAM_REQUIRED | SB_PARAM_DIFFERENTIABLE,                  \
             .domain = SB_POSITIVE, SB_EXAMPLE(0.0625, 4), .derivative = (formula))

#define GAMMA_DEGREES(formula)                                                                     \
    GAMMA_SHAPE("df", "The degrees of freedom, which need not be whole.", formula)

/* Starts the derivative of a share x, which may underflow. */
#define GAMMA_SHARE                                                                                \
    "log_x = self(log=True); x = exp(log_x); rest = -expm1(log_x); logit = log_x - log(rest); "

#define GAMMA_LOG                                                                                  \
    SB_PARAM("log", "Whether to give the draw's logarithm, which does not underflow.",             \
             SB_ROLE_FLAG, .default_value = 0)
