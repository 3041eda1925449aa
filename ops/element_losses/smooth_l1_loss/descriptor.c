#include "../term_params.h"

#define LOSS "smooth_l1_loss"

DEFINE_LOSS(.summary = "With d = |p - y|: d^2 / (2 beta) below beta, then d - beta / 2.", TERM_OP,
            .params = SB_PARAMS(
                REGRESSION_INPUTS, LOSS_PARAMS,
                SB_PARAM("beta",
                         "Where the parabola turns into a line. With 0 this is absolute_loss.",
                         SB_ROLE_PARAMETER, .default_value = 1, .domain = SB_NON_NEGATIVE,
                         SB_EXAMPLE(0.5, 3)),
                TERM_GRADIENT_PARAMS),
            .needs = DIFFERENCE_NEED);
