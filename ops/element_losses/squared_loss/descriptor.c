#include "../term_params.h"

SB_DEFINE_OP(.name = "squared_loss", .summary = "(p - y)^2.", TERM_OP,
             .params = SB_PARAMS(REGRESSION_INPUTS, LOSS_PARAMS, TERM_GRADIENT_PARAMS),
             .needs = DIFFERENCE_NEED);
