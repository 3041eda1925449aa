#include "../gamma_params.h"
#include "params.h"

#define SLOPE(wrt)                                                                                 \
    IMPLICIT("beta", LOG_DRAWS, SB_GRAD("grad"), SB_SAVED("alpha", "a"), SB_SAVED("beta", "b"),    \
             SB_CHOICE("wrt", wrt))

SB_DEFINE_OP(
        .name = "beta", .version = 1,
        .summary = "Draws from a beta distribution, whose mean is a / (a + b). Every draw lies "
                   "strictly between 0 and 1.",
        SB_FLOAT_SAMPLER,
        .params =
            SB_PARAMS([A] = GAMMA_SHAPE(
                          "a", "The first shape parameter. A larger one moves the draws towards 1.",
                          SLOPE("alpha")),
                      [B] = GAMMA_SHAPE(
                          "b",
                          "The second shape parameter. A larger one moves the draws towards 0.",
                          SLOPE("beta")),
                      [LOG] = GAMMA_LOG));
