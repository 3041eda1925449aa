#include "../../backward_params.h"

#include "params.h"

static const sb_param rate = {
    sizeof(sb_param),
    "rate",
    "The rate, which is 1 over the mean.",
    .default_value = 1,
    .domain = SB_POSITIVE,
    SB_EXAMPLE(0.25, 4),
    .backward = GRAD_TIMES(SB_SAVED("b", "out"), SB_NUMBER("c", -1), SB_SAVED("divisor", "rate"))};

SB_DEFINE_OP(.name = "exponential", .version = 1,
             .summary = "Draws from an exponential distribution. Every draw is finite and above 0.",
             SB_FLOAT_SAMPLER, .params = SB_PARAMS([RATE] = &rate));
