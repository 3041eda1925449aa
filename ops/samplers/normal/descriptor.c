#include "../location_scale_order.h"
#include "../normal_params.h"

SB_DEFINE_OP(.name = "normal", .version = 1, .summary = "Normal draws, always finite.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([LOC] = NORMAL_MEAN("grad"), [SCALE] = NORMAL_STD(
                                                                  "grad * self(mean=0, std=1)",
                                                                  SB_NON_NEGATIVE)));
