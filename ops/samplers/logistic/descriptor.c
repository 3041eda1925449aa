#include "../location_scale_params.h"

SB_DEFINE_OP(.name = "logistic", .version = 1,
             .summary = "Draws from a logistic distribution. Every draw is finite.",
             SB_FLOAT_SAMPLER, .params = LOC_AND_SCALE);
