#include "../../backward_params.h"
#include "../../chance_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "alpha_dropout_backward",
             .summary = "Computes the gradient of alpha_dropout for x.",
             ELEMENT_OP(SB_OP_KEYED | SB_OP_BACKWARD), .draws_as = "alpha_dropout",
             .params = SB_PARAMS([GRAD] = ARRIVING_GRAD,
                                 [P] = CHANCE_P("The probability that an element is dropped."),
                                 CHANCE_NOISE_SHAPE));
