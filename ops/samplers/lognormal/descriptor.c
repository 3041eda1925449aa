#include "../normal_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "lognormal", .version = 1,
             .summary = "Draws e^x for a normal x. Every draw is finite and above 0.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([MEAN] = NORMAL_MEAN(GRAD_TIMES(SB_SAVED("b", "out"))),
                                 [STD] = NORMAL_STD(SB_BACKWARD("lognormal_backward",
                                                                SB_GRAD("grad"),
                                                                SB_SAVED("x", "out")),
                                                    SB_NON_NEGATIVE)));
