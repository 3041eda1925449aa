#include "../location_scale_params.h"

SB_DEFINE_OP(.name = "cauchy", .version = 1,
             .summary = "Draws from a Cauchy distribution. Every draw is finite.", SB_FLOAT_SAMPLER,
             .params = LOC_AND_SCALE);
