#include "../count_params.h"
#include "params.h"

static const sb_param rate = {sizeof(sb_param),
                              "rate",
                              "The mean.",
                              .precision = SB_PRECISION_FLOAT64,
                              .flags = SB_PARAM_REQUIRED,
                              .domain = {"a number in [0, 2^62]", 0, 0x1p62},
                              SB_EXAMPLE(0, 48)};

SB_DEFINE_OP(.name = "poisson", .version = 1,
             .summary = "Poisson counts: k has probability rate^k e^-rate / k!.", COUNT_SAMPLER,
             .params = SB_PARAMS([RATE] = &rate));
