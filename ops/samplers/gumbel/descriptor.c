#include "../location_scale_params.h"

SB_DEFINE_OP(.name = "gumbel", .version = 1,
             .summary = "Draws from the Gumbel distribution for maxima. Every draw is finite.",
             SB_FLOAT_SAMPLER, .params = LOC_AND_SCALE);
