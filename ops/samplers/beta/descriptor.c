#include "../gamma_params.h"
#include "params.h"

#define SLOPE(wrt)                                                                                 \
    GAMMA_SHARE "shape_slope(logit, a, b, '" wrt "') * (rest if log else x * rest) * grad"

SB_DEFINE_OP(.name = "beta", .version = 1,
             .summary = "Beta draws of mean a / (a + b), always inside (0, 1).", SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([A] = GAMMA_SHAPE("a", "The shape that draws the mass towards 1.",
                                                   SLOPE("alpha")),
                                 [B] = GAMMA_SHAPE("b", "The shape that draws the mass towards 0.",
                                                   SLOPE("beta")),
                                 [LOG] = GAMMA_LOG));
