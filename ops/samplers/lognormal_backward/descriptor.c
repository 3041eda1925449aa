#include "../../backward_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "lognormal_backward", .summary = "Computes the gradient of lognormal for std.",
             ELEMENT_OP(SB_OP_KEYED | SB_OP_BACKWARD), .draws_as = "lognormal",
             .params = SB_PARAMS([GRAD] = ARRIVING_GRAD, [X] = SB_PARAM(
                                                             "x", "The draws.", SB_ROLE_INPUT,
                                                             .flags = SB_PARAM_REQUIRED,
                                                             SB_EXAMPLE(0.25, 4),
                                                             .backward = SELF_WITH(SB_GRAD("x")))));
