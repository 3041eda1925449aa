#include "../term_params.h"

#define LOSS "l2_loss"

DEFINE_LOSS(.summary = "Computes the L2 penalty x^2 / 2, and by default sums it.", TERM_OP,
            .params = SB_PARAMS(SB_PARAM("x", "The values to penalise.", SB_ROLE_INPUT,
                                         .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(-4, 4),
                                         .backward = LOSS_BACKWARD),
                                LOSS_PARAMS_WITH(SB_REDUCE_SUM, WEIGHTS_FROM_EACH_LOSS),
                                LOSS_UPSTREAM),
            .needs = "no NaN");
