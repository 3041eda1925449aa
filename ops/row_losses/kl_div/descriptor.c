#include "../row_loss_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "kl_div", .version = 1,
             .summary = "T^2 KL(softmax(target / T) || softmax(pred / T)) over the last axis, for "
                        "distillation.",
             ROW_LOSS_OP("classes"),
             .params = SB_PARAMS([STUDENT] = ROW_LOGITS,
                                 [TEACHER] = ROW_INPUT("target", "classes?",
                                                       "The teacher's logits.", -8, 8),
                                 [WEIGHTS] = LOSS_PARAMS,
                                 [TEMPERATURE] = SB_PARAM("temperature", "T.", .default_value = 1,
                                                          .domain = SB_POSITIVE,
                                                          SB_EXAMPLE(0.5, 4)),
                                 [UPSTREAM] = LOSS_UPSTREAM, [WRT] = ROW_WRT),
             .needs = ROW_LOGITS_NEED);
