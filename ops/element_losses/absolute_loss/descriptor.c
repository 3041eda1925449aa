#include "../term_params.h"

#define LOSS "absolute_loss"

DEFINE_LOSS(.summary =
                "Computes the absolute error |p - y|. Its gradient is 0 where the two are equal.",
            TERM_OP, .params = SB_PARAMS(REGRESSION_INPUTS, LOSS_PARAMS, TERM_GRADIENT_PARAMS),
            .needs = DIFFERENCE_NEED);
