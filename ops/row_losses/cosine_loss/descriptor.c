#include "../row_loss_params.h"

SB_DEFINE_OP(.name = "cosine_loss", .version = 1,
             .summary =
                 "1 - sum(pred target) along an axis: the cosine distance, for inputs of unit "
                 "length.",
             ROW_LOSS_OP,
             .params = SB_PARAMS(ROW_INPUT("pred", "The predicted vectors.", -1, 1),
                                 ROW_INPUT("target", "The true vectors.", -1, 1), LOSS_PARAMS,
                                 SB_PARAM("axis", "The axis that the vectors lie along.",
                                          SB_ROLE_AXIS, .default_value = -1),
                                 LOSS_UPSTREAM, ROW_WRT),
             .needs = "vectors with a finite product");
