#include "../row_loss_params.h"
#include "params.h"

#define LOSS "kl_div"

DEFINE_LOSS(.summary = "Computes the distillation loss between two sets of logits, which is T^2 "
                       "KL(softmax(target / T) || softmax(pred / T)).",
            ROW_LOSS_OP("classes"),
            .params = SB_PARAMS([STUDENT] = ROW_LOGITS(LOSS_BACKWARD_FOR("pred")),
                                [TEACHER] = ROW_INPUT("target", "classes?", "The teacher's logits.",
                                                      -8, 8),
                                [WEIGHTS] = ROW_LOSS_PARAMS, [TEMPERATURE] = ROW_TEMPERATURE,
                                [UPSTREAM] = LOSS_UPSTREAM, [WRT] = ROW_WRT, ROW_AXIS),
            .needs = ROW_LOGITS_NEED);
