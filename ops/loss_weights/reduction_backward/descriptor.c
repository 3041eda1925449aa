#include "../weights_params.h"

SB_DEFINE_OP(.name = "reduction_backward", WEIGHTS_OP,
             .summary = "Computes the gradient of any loss for its weights, which is upstream * "
                        "(loss - mean * share) / denominator.",
             .params = SB_PARAMS([LOSSES] = SB_PARAM("losses", "Each loss, before it is weighted.",
                                                     SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED,
                                                     SB_EXAMPLE(0, 4)),
                                 WEIGHTS_PARAMS,
                                 [SHARES] = SB_PARAM(
                                     "shares",
                                     "What multiplies each weight in the denominator of a mean.",
                                     .default_value = 1, SB_EXAMPLE(0.25, 2))));
