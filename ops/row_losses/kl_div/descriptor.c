#include "../row_loss_params.h"

SB_DEFINE_OP(.name = "kl_div", .version = 1,
             .summary = "T^2 KL(softmax(target / T) || softmax(pred / T)) over the last axis, for "
                        "distillation.",
             ROW_LOSS_OP,
             .params = SB_PARAMS(ROW_LOGITS, ROW_INPUT("target", "The teacher's logits.", -8, 8),
                                 LOSS_PARAMS,
                                 SB_PARAM("temperature", "T.", .default_value = 1,
                                          .domain = SB_POSITIVE, SB_EXAMPLE(0.5, 4)),
                                 LOSS_UPSTREAM, ROW_WRT),
             .needs = ROW_LOGITS_NEED);
