#include "../../chance_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "alpha_dropout", .version = 1,
             .summary =
                 "Applies the dropout for SELU networks. With probability p, an element becomes "
                 "SELU's lower limit. An affine map then restores a mean of 0 and a variance of 1.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([X] = CHANCE_INPUT("x", "The input.",
                                                    .backward = SB_BACKWARD(
                                                        "alpha_dropout_backward", SB_GRAD("grad"))),
                                 [P] = CHANCE_P("The probability that an element is dropped."),
                                 CHANCE_NOISE_SHAPE));
