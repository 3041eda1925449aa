#include "../term_params.h"

#define LOSS "poisson_loss"

DEFINE_LOSS(.summary = "Computes the Poisson loss of a rate p, which is p - y ln(p + eps). Here 0 "
                       "ln 0 counts as 0.",
            TERM_OP,
            .params = SB_PARAMS(TERM_INPUT("pred", "The rates, p.", 0, 8), COUNT_TARGET,
                                LOSS_PARAMS,
                                SB_PARAM("eps", "A small number that keeps the logarithm finite.",
                                         SB_ROLE_PARAMETER, .default_value = 1e-8,
                                         .domain = SB_NON_NEGATIVE, SB_EXAMPLE(1e-4, 1e-2)),
                                STIRLING_FLAG, TERM_GRADIENT_PARAMS),
            .needs = "no NaN, pred >= -eps, and a finite target");
