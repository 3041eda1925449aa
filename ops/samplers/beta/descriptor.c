#include "../gamma_params.h"

SB_DEFINE_OP(.name = "beta", .version = 1,
             .summary = "Beta draws of mean a / (a + b), always inside (0, 1).", SB_FLOAT_SAMPLER,
             .params = SB_PARAMS(GAMMA_SHAPE("a", "The shape that draws the mass towards 1."),
                                 GAMMA_SHAPE("b", "The shape that draws the mass towards 0."),
                                 GAMMA_LOG));
