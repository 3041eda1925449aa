#include "../location_scale_params.h"

SB_DEFINE_OP(.name = "cauchy", .version = 1, .summary = "Cauchy draws, always finite.",
             SB_FLOAT_SAMPLER, .params = LOC_AND_SCALE);
