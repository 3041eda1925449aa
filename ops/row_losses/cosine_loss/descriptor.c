#include "../row_loss_params.h"
#include "params.h"

#define LOSS "cosine_loss"

DEFINE_LOSS(.summary = "Computes 1 - sum(pred * target) along an axis. That is the cosine distance "
                       "if the vectors have unit length.",
            ROW_LOSS_OP("features"),
            .params =
                SB_PARAMS([PRED] = ROW_INPUT("pred", "features", "The predicted vectors.", -1, 1),
                          [TARGET] = ROW_INPUT("target", "features?", "The true vectors.", -1, 1),
                          [WEIGHTS] = ROW_LOSS_PARAMS,
                          [AXIS] = SB_PARAM("axis", "The axis that the vectors lie along.",
                                            SB_ROLE_AXIS, .default_value = -1),
                          [UPSTREAM] = LOSS_UPSTREAM, [WRT] = ROW_WRT),
            .needs = "vectors with a finite product");
