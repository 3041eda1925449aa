#include "../row_loss_params.h"

SB_DEFINE_OP(.name = "pairwise_squared_loss", .version = 1,
             .summary = "4 (n sum(d^2) - sum(d)^2) / (n (n - 1)) over the last axis, where d is "
                        "pred - target; 0 for n = 1.",
             ROW_LOSS_OP,
             .params = SB_PARAMS(ROW_INPUT("pred", "The predictions.", -4, 4),
                                 ROW_INPUT("target", "The true values.", -4, 4), LOSS_PARAMS,
                                 LOSS_UPSTREAM, ROW_WRT),
             .needs = "differences whose squares have a finite sum");
