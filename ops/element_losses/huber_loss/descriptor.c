#include "../term_params.h"

#define LOSS "huber_loss"

DEFINE_LOSS(.summary = "Computes the Huber loss. For d = |p - y|, it is d^2 / 2 up to delta, and "
                       "delta * (d - delta / 2) beyond.",
            TERM_OP,
            .params = SB_PARAMS(
                REGRESSION_INPUTS, LOSS_PARAMS,
                SB_PARAM("delta", "The error at which the loss turns from quadratic to linear.",
                         SB_ROLE_PARAMETER, .default_value = 1, .domain = SB_POSITIVE,
                         SB_EXAMPLE(0.5, 3)),
                TERM_GRADIENT_PARAMS),
            .needs = DIFFERENCE_NEED);
