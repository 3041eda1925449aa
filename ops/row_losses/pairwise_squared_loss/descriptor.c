#include "../row_loss_params.h"
#include "params.h"

#define LOSS "pairwise_squared_loss"

DEFINE_LOSS(.summary = "Compares the differences between all pairs of a row's n elements with the "
                       "target's. For d = pred - target, the loss is 4 (n sum(d^2) - sum(d)^2) / "
                       "(n (n - 1)), or 0 where n is 1.",
            ROW_LOSS_OP("columns"),
            .params =
                SB_PARAMS([PRED] = ROW_INPUT("pred", "columns", "The predictions.", -4, 4),
                          [TARGET] = ROW_INPUT("target", "columns?", "The true values.", -4, 4),
                          [WEIGHTS] = ROW_LOSS_PARAMS, [UPSTREAM] = LOSS_UPSTREAM, [WRT] = ROW_WRT),
            .needs = "differences whose squares have a finite sum");
