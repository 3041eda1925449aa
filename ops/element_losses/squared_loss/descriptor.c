#include "../term_params.h"

#define LOSS "squared_loss"

DEFINE_LOSS(.summary = "Computes the squared error (p - y)^2.", TERM_OP,
            .params = SB_PARAMS(REGRESSION_INPUTS, LOSS_PARAMS, TERM_GRADIENT_PARAMS),
            .needs = DIFFERENCE_NEED);
