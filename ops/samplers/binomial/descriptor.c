#include "../count_params.h"
#include "params.h"

static const sb_param n = {
    sizeof(sb_param),           "n",
    "The number of trials.",    .precision = SB_PRECISION_INT64,
    .flags = SB_PARAM_REQUIRED, .domain = {"an integer in [0, 2^62]", 0, 0x1p62},
    SB_EXAMPLE(0, 127)};

static const sb_param p = {sizeof(sb_param),
                           "p",
                           "The probability that a trial succeeds.",
                           .precision = SB_PRECISION_FLOAT64,
                           .flags = SB_PARAM_REQUIRED,
                           .domain = SB_PROBABILITY,
                           SB_EXAMPLE(0, 1)};

SB_DEFINE_OP(.name = "binomial", .version = 1,
             .summary = "Draws the number of successes in n independent trials.", COUNT_SAMPLER,
             .params = SB_PARAMS([N] = &n, [P] = &p));
