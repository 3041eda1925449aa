#include "../term_params.h"

#define LOSS "log_poisson_loss"

DEFINE_LOSS(.summary = "Computes the Poisson loss of a log rate p, which is e^p - y p.", TERM_OP,
            .params = SB_PARAMS(TERM_INPUT("pred", "The logarithms of the rates, p.", -3, 3),
                                COUNT_TARGET, LOSS_PARAMS, STIRLING_FLAG, TERM_GRADIENT_PARAMS),
            .needs = "no NaN, and a finite target");
