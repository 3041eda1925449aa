#include "../location_scale_params.h"

SB_DEFINE_OP(.name = "laplace", .version = 1,
             .summary = "Draws from a Laplace distribution. Every draw is finite.",
             SB_FLOAT_SAMPLER, .params = LOC_AND_SCALE);
