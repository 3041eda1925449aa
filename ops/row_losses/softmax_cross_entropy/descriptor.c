#include "../row_loss_params.h"
#include "params.h"

#define LOSS "softmax_cross_entropy"

DEFINE_LOSS(.summary = "Computes the cross entropy for soft targets, -sum(target * ln "
                       "softmax(pred)). Here 0 times -inf counts as 0.",
            ROW_LOSS_OP("classes"),
            .params = SB_PARAMS([LOGITS] = ROW_LOGITS(LOSS_BACKWARD_FOR("pred")),
                                [TARGET] = ROW_INPUT(
                                    "target", "classes?",
                                    "The probability of each class. A row need not sum to 1.", 0,
                                    1),
                                [WEIGHTS] = ROW_LOSS_PARAMS, [SMOOTHING] = ROW_SMOOTHING,
                                [UPSTREAM] = LOSS_UPSTREAM, [WRT] = ROW_WRT, ROW_AXIS),
            .needs = "a finite target, and " ROW_LOGITS_NEED);
