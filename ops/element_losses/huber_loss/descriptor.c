#include "../term_params.h"

#define LOSS "huber_loss"

DEFINE_LOSS(.summary = "With d = |p - y|: d^2 / 2 up to delta, then delta (d - delta / 2).",
            TERM_OP,
            .params = SB_PARAMS(REGRESSION_INPUTS, LOSS_PARAMS,
                                SB_PARAM("delta", "Where the parabola turns into a line.",
                                         SB_ROLE_PARAMETER, .default_value = 1,
                                         .domain = SB_POSITIVE, SB_EXAMPLE(0.5, 3)),
                                TERM_GRADIENT_PARAMS),
            .needs = DIFFERENCE_NEED);
