#include "../location_scale_params.h"

SB_DEFINE_OP(.name = "gumbel", .version = 1,
             .summary = "Draws from Gumbel's law of maxima, always finite.", SB_FLOAT_SAMPLER,
             .params = LOC_AND_SCALE);
