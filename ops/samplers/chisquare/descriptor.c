#include "../gamma_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "chisquare", .version = 1,
             .summary = "Chi-square draws, always finite and above 0.", SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([DF] = GAMMA_DEGREES("chisquare")));
