#include "../row_loss_params.h"

SB_DEFINE_OP(.name = "softmax_cross_entropy", .version = 1,
             .summary =
                 "-sum(target ln softmax(pred)) over the last axis, where 0 times -inf is 0.",
             ROW_LOSS_OP,
             .params = SB_PARAMS(ROW_LOGITS,
                                 ROW_INPUT("target", "Each class's mass; any sum will do.", 0, 1),
                                 LOSS_PARAMS, ROW_SMOOTHING, LOSS_UPSTREAM, ROW_WRT),
             .needs = "a finite target, and " ROW_LOGITS_NEED);
