#include "../term_params.h"

SB_DEFINE_OP(.name = "l2_loss", .summary = "x^2 / 2, summed by default.", TERM_OP,
             .params = SB_PARAMS(TERM_INPUT("x", "The values to penalise.", -4, 4),
                                 LOSS_PARAMS_FOR(SB_REDUCE_SUM), LOSS_UPSTREAM),
             .needs = "no NaN");
