#include "../../chance_params.h"
#include "params.h"

static const sb_param scale = {sizeof(sb_param), "scale",
                               "Whether to divide the elements that are kept by 1 - p.",
                               SB_ROLE_FLAG, .default_value = 1};

SB_DEFINE_OP(.name = "dropout", .version = 1,
             .summary = "Sets each element to 0 with probability p, and divides the others by 1 - "
                        "p. The mask depends only on the key and on each element's index, so the "
                        "same call on a gradient is the backward pass.",
             SB_FLOAT_SAMPLER,
             .params = SB_PARAMS([X] = CHANCE_INPUT("x", "The input.",
                                                    .backward = SB_BACKWARD(SB_SELF, SB_GRAD("x"))),
                                 [P] = CHANCE_P("The probability that an element is dropped."),
                                 [SCALE] = &scale, CHANCE_NOISE_SHAPE));
