#include "../gamma_params.h"
#include "params.h"

#define UNSCALED SELF_WITH(SB_NUMBER("scale", 1), SB_NUMBER("log", 1))
#define OVER_SCALE SB_SAVED("divisor", "scale")

static const sb_param scale = {
    sizeof(sb_param),
    "scale",
    "The scale parameter, which is 1 over the rate.",
    .default_value = 1,
    .domain = SB_POSITIVE,
    SB_EXAMPLE(0.25, 2),
    .backward = SB_BACKWARD_WITH("multiply_add",
                                 SB_BINDINGS(SB_GRAD("a"), SB_SAVED("b", "out"), OVER_SCALE),
                                 .unless = "log", .otherwise = GRAD_TIMES(OVER_SCALE))};

SB_DEFINE_OP(.name = "gamma", .version = 1,
             .summary = "Draws from a gamma distribution, whose mean is alpha * scale. Every draw "
                        "is finite and above 0.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([ALPHA] = GAMMA_SHAPE("alpha", "The shape parameter.",
                                                       IMPLICIT("gamma", UNSCALED,
                                                                SB_GRAD("grad"))),
                                 [SCALE] = &scale, [LOG] = GAMMA_LOG));
