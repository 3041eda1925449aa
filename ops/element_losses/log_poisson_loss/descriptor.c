#include "../term_params.h"

#define LOSS "log_poisson_loss"

DEFINE_LOSS(.summary = "e^p - y p: the Poisson loss of a log rate p.", TERM_OP,
            .params = SB_PARAMS(
                TERM_INPUT("pred", "The logarithms of the rates, p.", -3, 3),
                TERM_INPUT("target", "The counts, y, which broadcast to the predictions.", 0, 8),
                LOSS_PARAMS,
                SB_PARAM("full",
                         "Whether to add Stirling's y ln y - y + ln(2 pi y) / 2 where y > 1.",
                         SB_ROLE_FLAG),
                TERM_GRADIENT_PARAMS),
            .needs = "no NaN, and a finite target");
