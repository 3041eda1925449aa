#include "../row_loss_params.h"
#include "params.h"

#define LOSS "softmax_cross_entropy"

DEFINE_LOSS(.summary = "-sum(target ln softmax(pred)) over the classes, where 0 times -inf is 0.",
            ROW_LOSS_OP("classes"),
            .params = SB_PARAMS([LOGITS] = ROW_LOGITS(LOSS_BACKWARD_FOR("pred")),
                                [TARGET] = ROW_INPUT("target", "classes?",
                                                     "Each class's mass; any sum will do.", 0, 1),
                                [WEIGHTS] = ROW_LOSS_PARAMS, [SMOOTHING] = ROW_SMOOTHING,
                                [UPSTREAM] = LOSS_UPSTREAM, [WRT] = ROW_WRT, ROW_AXIS),
            .needs = "a finite target, and " ROW_LOGITS_NEED);
