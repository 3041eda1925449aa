/* The parameters that the gamma's family shares. Their examples lie on both sides of alpha = 1. */
#ifndef SAMEBITS_OPS_GAMMA_PARAMS_H
#define SAMEBITS_OPS_GAMMA_PARAMS_H

#include <samebits/descriptor.h>

#define GAMMA_SHAPE(name, summary)                                                                 \
    SB_PARAM(name, summary, .flags = SB_PARAM_REQUIRED | SB_PARAM_DIFFERENTIABLE,                  \
             .domain = SB_POSITIVE, SB_EXAMPLE(0.0625, 4))

#define GAMMA_DEGREES GAMMA_SHAPE("df", "The degrees of freedom, which need not be whole.")

#define GAMMA_LOG                                                                                  \
    SB_PARAM("log", "Whether to give the draw's logarithm, which does not underflow.",             \
             SB_ROLE_FLAG, .default_value = 0)

#endif
