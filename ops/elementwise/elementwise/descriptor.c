#include "../../backward_params.h"
#include "../functions.h"
#include "params.h"

SB_DEFINE_OP(.name = "elementwise",
             .summary = "Applies a function to each element. NaN, infinities, zeros and subnormals "
                        "are treated as in C, and raise no error.",
             ELEMENT_OP(0),
             .params = SB_PARAMS([X] = SB_PARAM("x", "The input.", SB_ROLE_INPUT,
                                                .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-2, 3),
                                                .backward = SB_BACKWARD("elementwise_backward",
                                                                        SB_GRAD("grad"))),
                                 [FUNCTION] = SB_PARAM("function", "The function to apply.",
                                                       SB_ROLE_CHOICE,
                                                       .choices = SB_CHOICES(FUNCTION_NAMES)),
                                 [EXPONENT] = EXPONENT_PARAM));
