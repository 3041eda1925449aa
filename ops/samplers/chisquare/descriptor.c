#include "../gamma_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "chisquare", .version = 1,
             .summary = "Draws from a chi-square distribution. Every draw is finite and above 0.",
             SB_FLOAT_SAMPLER, .params = SB_PARAMS([DF] = GAMMA_DEGREES("chisquare")));
