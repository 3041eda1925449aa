#include "../term_params.h"

SB_DEFINE_OP(.name = "absolute_loss", .summary = "|p - y|. Its gradient is 0 where they are equal.",
             TERM_OP, .params = SB_PARAMS(REGRESSION_INPUTS, LOSS_PARAMS, TERM_GRADIENT_PARAMS),
             .needs = DIFFERENCE_NEED);
