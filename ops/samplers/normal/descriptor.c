#include "../location_scale_order.h"
#include "../normal_params.h"

SB_DEFINE_OP(.name = "normal", .version = 1,
             .summary = "Draws from a normal distribution. Every draw is finite.", SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([LOC] = NORMAL_MEAN(SB_PASS_GRADIENT),
                                 [SCALE] = NORMAL_STD(
                                     GRAD_TIMES(SB_RESULT("b", STANDARD_DRAW("mean", "std"))),
                                     SB_NON_NEGATIVE)));
