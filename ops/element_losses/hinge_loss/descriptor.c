#include "../term_params.h"

#define LOSS "hinge_loss"

DEFINE_LOSS(.summary = "Computes the hinge loss max(0, 1 - (2y - 1) p), where a label of -1 counts "
                       "as 0. Its gradient is 0 at the corner.",
            TERM_OP,
            .params = SB_PARAMS(TERM_INPUT("pred", "The scores, p.", -3, 3), BINARY_TARGET,
                                LOSS_PARAMS, TERM_GRADIENT_PARAMS),
            .needs = "no NaN, and a target of -1 or in [0, 1]");
