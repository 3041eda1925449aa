#include "../count_params.h"
#include "params.h"

static const sb_param rate = {sizeof(sb_param),
                              "rate",
                              "The rate, which is also the mean.",
                              .precision = SB_PRECISION_FLOAT64,
                              .flags = SB_PARAM_REQUIRED,
                              .domain = {"a number in [0, 2^62]", 0, 0x1p62},
                              SB_EXAMPLE(0, 48)};

SB_DEFINE_OP(.name = "poisson", .version = 1,
             .summary = "Draws counts from a Poisson distribution, in which k has the probability "
                        "rate^k e^-rate / k!.",
             COUNT_SAMPLER, .params = SB_PARAMS([RATE] = &rate));
