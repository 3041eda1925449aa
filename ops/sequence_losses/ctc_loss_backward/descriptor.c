#include "../../loss_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "ctc_loss_backward", .version = 1,
             .summary = "Computes the gradient of ctc_loss from the values that it saved.",
             .form = SB_FORM_SHAPED, .flags = SB_OP_BACKWARD, .types = SB_FLOAT_TYPES,
             .default_type = SB_FLOAT32,
             .params = SB_PARAMS([SLOPES] = SB_PARAM("slopes",
                                                     "The gradient of each sequence's own loss.",
                                                     SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED,
                                                     .axes = "frames,classes", .types = SAVED_TYPES,
                                                     SB_EXAMPLE(-1, 1, .axes = "3 n")),
                                 [WEIGHTS] = LOSS_WEIGHTS(NULL), [BATCH_STATS] = BATCH_STATS_PARAM,
                                 [UPSTREAM] = ARRIVING_GRADIENT),
             .outputs = SB_OUTPUTS(SB_OUTPUT("out", "frames,classes")),
             .needs = "slopes without NaN");
