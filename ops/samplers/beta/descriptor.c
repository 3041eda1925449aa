#include "../gamma_params.h"
#include "params.h"

#define SLOPE(wrt)                                                                                 \
    IMPLICIT("beta", LOG_DRAWS, SB_GRAD("grad"), SB_SAVED("alpha", "a"), SB_SAVED("beta", "b"),    \
             SB_CHOICE("wrt", wrt))

SB_DEFINE_OP(.name = "beta", .version = 1,
             .summary = "Beta draws of mean a / (a + b), always inside (0, 1).", SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([A] = GAMMA_SHAPE("a", "The shape that draws the mass towards 1.",
                                                   SLOPE("alpha")),
                                 [B] = GAMMA_SHAPE("b", "The shape that draws the mass towards 0.",
                                                   SLOPE("beta")),
                                 [LOG] = GAMMA_LOG));
