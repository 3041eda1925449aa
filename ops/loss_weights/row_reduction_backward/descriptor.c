#include "../weights_params.h"

SB_DEFINE_OP(.name = "row_reduction_backward", WEIGHTS_OP,
             .summary = "Does what reduction_backward does for a loss over rows, which has saved "
                        "each row's loss and share.",
             .params = SB_PARAMS([LOSSES] = ROW_STATS_PARAM(SB_ROLE_INPUT), WEIGHTS_PARAMS));
