#include "../../chance_params.h"

SB_DEFINE_OP(.name = "merge", .version = 1, .summary = "b with probability p, else a.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS(CHANCE_INPUT("a", "The values to keep.",
                                              .derivative = "self(a=grad, b=0)"),
                                 CHANCE_INPUT("b", "The values to put in their place.",
                                              .derivative = "self(a=0, b=grad)"),
                                 CHANCE_P("The probability of b.")));
