#include "../term_params.h"

#define LOSS "poisson_loss"

DEFINE_LOSS(.summary = "p - y ln(p + eps): the Poisson loss of a rate p, where 0 ln 0 is 0.",
            TERM_OP,
            .params = SB_PARAMS(TERM_INPUT("pred", "The rates, p.", 0, 8), COUNT_TARGET,
                                LOSS_PARAMS,
                                SB_PARAM("eps", "Keeps the logarithm finite.", SB_ROLE_PARAMETER,
                                         .default_value = 1e-8, .domain = SB_NON_NEGATIVE,
                                         SB_EXAMPLE(1e-4, 1e-2)),
                                STIRLING_FLAG, TERM_GRADIENT_PARAMS),
            .needs = "no NaN, pred >= -eps, and a finite target");
