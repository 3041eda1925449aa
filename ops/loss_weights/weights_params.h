/* What the two ops share that give a loss's gradient for its weights. */
#pragma once

#include "../loss_params.h"
#include "weights_order.h"

#define WEIGHTS_OP                                                                                 \
    .version = 1, .form = SB_FORM_SHAPED, .flags = SB_OP_BACKWARD, .types = SB_FLOAT_TYPES,        \
    .default_type = SB_FLOAT32, .outputs = SB_OUTPUTS(SB_OUTPUT("out")), .needs = "no NaN"

#define WEIGHTS_PARAMS                                                                             \
    [WEIGHTS] =                                                                                    \
        SB_PARAM("weights", "The weights. A weight of 0 masks out a loss that is not finite.",     \
                 .default_value = 1, SB_EXAMPLE(0, 1)),                                            \
    [BATCH_STATS] = BATCH_STATS_PARAM, [UPSTREAM] = ARRIVING_GRADIENT
