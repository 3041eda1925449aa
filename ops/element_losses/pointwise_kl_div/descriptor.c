#include "../term_params.h"

#define LOSS "pointwise_kl_div"

DEFINE_LOSS(.summary = "Computes one term of a KL divergence, y (ln y - p), which is 0 where y is "
                       "0. It does not normalise its inputs.",
            TERM_OP,
            .params = SB_PARAMS(
                TERM_INPUT("pred", "The logarithms of the predicted probabilities, p.", -8, 0),
                TERM_INPUT("target",
                           "The true probabilities, y. They broadcast to the predictions.", 0, 1),
                LOSS_PARAMS,
                SB_PARAM("log_target", "Whether the target holds ln y in place of y.",
                         SB_ROLE_FLAG),
                TERM_GRADIENT_PARAMS),
            .needs = "no NaN, and a finite y >= 0");
