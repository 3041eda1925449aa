#include "../../chance_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "merge", .version = 1, .summary = "b with probability p, else a.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([A] = CHANCE_INPUT("a", "The values to keep.",
                                                    .derivative = "self(a=grad, b=0)"),
                                 [B] = CHANCE_INPUT("b", "The values to put in their place.",
                                                    .derivative = "self(a=0, b=grad)"),
                                 [P] = CHANCE_P("The probability of b.")));
