#include "../../backward_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "multiply_exp",
             .summary = "Computes a * e^(rate * x). With a rate of 0 it returns a, whatever x is.",
             ELEMENT_OP(SB_OP_BACKWARD),
             .params = SB_PARAMS([A] = SB_PARAM("a", "The factor.", SB_ROLE_INPUT,
                                                .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-4, 4),
                                                .backward = SELF_WITH(SB_GRAD("a"))),
                                 [X] = SB_PARAM("x", "The exponent.", SB_ROLE_INPUT,
                                                .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-2, 2),
                                                .backward = GRAD_TIMES(SB_RESULT("b", SELF_AGAIN),
                                                                       SB_SAVED("c", "rate"))),
                                 [RATE] = SB_PARAM("rate", "The number that multiplies x.",
                                                   .default_value = 1, SB_EXAMPLE(-2, 2))));
