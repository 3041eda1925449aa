#include "../channel_params.h"
#include "params.h"

SB_DEFINE_OP(
        .name = "batch_norm_backward",
        .summary = "Computes the gradients of batch_norm for x, weight and bias.",
        CHANNEL_OP(SB_OP_BACKWARD),
        .outputs = SB_OUTPUTS(SB_OUTPUT("out", VALUE_AXES), CHANNEL_OUTPUT("weight_out"),
                              CHANNEL_OUTPUT("bias_out")),
        .params = SB_PARAMS(
            [GRAD] = VALUES("grad", "The gradient with respect to the result."),
            [X] = VALUES("x", "The input of batch_norm."),
            [MEAN] = PER_CHANNEL("mean", "The mean that batch_norm returned.", SB_PARAM_REQUIRED,
                                 0),
            [RSTD] = PER_CHANNEL("rstd", "The rstd that batch_norm returned.", SB_PARAM_REQUIRED,
                                 0),
            [WEIGHT] = CHANNEL_WEIGHT,
            [FROZEN] = SB_PARAM(
                "frozen",
                "Whether mean and rstd came from running statistics, and so do not depend on x.",
                SB_ROLE_FLAG)));
