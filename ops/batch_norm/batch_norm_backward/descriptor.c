#include "../channel_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "batch_norm_backward",
             .summary = "The gradients at a batch norm's x, weight and bias.",
             CHANNEL_OP(SB_OP_BACKWARD),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", VALUE_AXES), CHANNEL_OUTPUT("weight_out"),
                                   CHANNEL_OUTPUT("bias_out")),
             .params =
                 SB_PARAMS([GRAD] = VALUES("grad", "The gradient at the result."),
                           [X] = VALUES("x", "The values."),
                           [MEAN] = PER_CHANNEL("mean", "As batch_norm gave it.", SB_PARAM_REQUIRED,
                                                0),
                           [RSTD] = PER_CHANNEL("rstd", "Likewise.", SB_PARAM_REQUIRED, 0),
                           [WEIGHT] = CHANNEL_WEIGHT,
                           [FROZEN] = SB_PARAM(
                               "frozen",
                               "Whether those two were running ones, and so do not move with x.",
                               SB_ROLE_FLAG)));
