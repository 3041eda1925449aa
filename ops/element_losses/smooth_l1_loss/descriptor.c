#include "../term_params.h"

#define LOSS "smooth_l1_loss"

DEFINE_LOSS(.summary = "Computes the smooth L1 loss. For d = |p - y|, it is d^2 / (2 beta) below "
                       "beta, and d - beta / 2 from there on.",
            TERM_OP,
            .params = SB_PARAMS(REGRESSION_INPUTS, LOSS_PARAMS,
                                SB_PARAM("beta",
                                         "The error at which the loss turns from quadratic to "
                                         "linear. With 0, the loss is absolute_loss.",
                                         SB_ROLE_PARAMETER, .default_value = 1,
                                         .domain = SB_NON_NEGATIVE, SB_EXAMPLE(0.5, 3)),
                                TERM_GRADIENT_PARAMS),
            .needs = DIFFERENCE_NEED);
