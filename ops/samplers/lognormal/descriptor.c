#include "../normal_params.h"
#include "params.h"

SB_DEFINE_OP(.name = "lognormal", .version = 1,
             .summary = "The exponential of a normal draw, always finite and above 0.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([MEAN] = NORMAL_MEAN("grad * out"),
                                 [STD] = NORMAL_STD("grad * out * log(self(mean=0, std=1))",
                                                    SB_NON_NEGATIVE)));
