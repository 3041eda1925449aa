#include "../confidence_params.h"
#include "params.h"

/* The second factor is 1 - sigmoid, which a subtraction would lose near 1. */
#define SLOPE "grad * self() * self(scale=-scale, bias=-bias)"

#define COEFFICIENT(name, summary, formula)                                                        \
    SB_PARAM(name, summary, SB_ROLE_PARAMETER,                                                     \
             .flags = SB_PARAM_REQUIRED | SB_PARAM_DIFFERENTIABLE, .domain = SB_FINITE,            \
             SB_EXAMPLE(-2, 2), .derivative = (formula))

SB_DEFINE_OP(.name = "confidence_sigmoid", .summary = "sigmoid(scale s + bias).", CONFIDENCE_OP,
             .params = SB_PARAMS([S] = CONFIDENCE_INPUT(SLOPE " * scale"),
                                 [SCALE] = COEFFICIENT("scale", "The factor of s.", SLOPE " * s"),
                                 [BIAS] = COEFFICIENT("bias", "The logit where s is 0.", SLOPE)));
