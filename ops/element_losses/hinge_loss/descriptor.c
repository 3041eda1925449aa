#include "../term_params.h"

#define LOSS "hinge_loss"

DEFINE_LOSS(.summary = "max(0, 1 - (2y - 1) p). Its gradient is 0 at the corner.", TERM_OP,
            .params = SB_PARAMS(TERM_INPUT("pred", "The scores, p.", -3, 3), BINARY_TARGET,
                                LOSS_PARAMS, TERM_GRADIENT_PARAMS),
            .needs = "no NaN, and a finite target");
