#include "../../chance_params.h"
#include "params.h"

static const sb_param scale = {sizeof(sb_param), "scale", "Whether to divide the rest by 1 - p.",
                               SB_ROLE_FLAG, .default_value = 1};

SB_DEFINE_OP(.name = "dropout", .version = 1,
             .summary =
                 "Zero with probability p, else x / (1 - p). The mask depends on the key and "
                 "the index alone, so the same call on a gradient is the backward pass.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([X] = CHANCE_INPUT("x", "The tensor to thin out.",
                                                    .backward = SB_BACKWARD(SB_SELF, SB_GRAD("x"))),
                                 [P] = CHANCE_P("The probability of a zero."), [SCALE] = &scale,
                                 CHANCE_NOISE_SHAPE));
