#include "../../backward_params.h"
#include "../functions.h"
#include "params.h"

SB_DEFINE_OP(.name = "elementwise_backward",
             .summary =
                 "Multiplies a gradient by the derivative of one of elementwise's functions.",
             ELEMENT_OP(SB_OP_BACKWARD),
             .params = SB_PARAMS([GRAD] = ARRIVING_GRAD,
                                 [X] = SB_PARAM("x",
                                                "The function's input, or its result if the name "
                                                "of the function ends in \"_output\".",
                                                SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED,
                                                SB_EXAMPLE(-2, 3)),
                                 [FUNCTION] = SB_PARAM("function", "The function that was applied.",
                                                       SB_ROLE_CHOICE,
                                                       .choices = SB_CHOICES(FUNCTION_NAMES,
                                                                             "tanh_output",
                                                                             "sigmoid_output")),
                                 [EXPONENT] = EXPONENT_PARAM));
