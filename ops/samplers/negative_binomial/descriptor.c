#include <samebits/descriptor.h>

#include "params.h"

static const sb_param n = {sizeof(sb_param),
                           "n",
                           "The number of successes to wait for, which need not be an integer.",
                           .precision = SB_PRECISION_FLOAT64,
                           .flags = SB_PARAM_REQUIRED,
                           .domain = SB_POSITIVE,
                           SB_EXAMPLE(0.125, 8)};

static const sb_param p = {sizeof(sb_param),
                           "p",
                           "The probability that a trial succeeds.",
                           .precision = SB_PRECISION_FLOAT64,
                           .flags = SB_PARAM_REQUIRED,
                           .domain = {"a probability in (0, 1]", 0, 1, 1, 0},
                           SB_EXAMPLE(0.375, 1)};

SB_DEFINE_OP(.name = "negative_binomial", .version = 1,
             .summary =
                 "Draws the number of failures before the nth success in independent trials.",
             SB_INTEGER_SAMPLER(SB_OP_WIDE | SB_OP_BAD_RESULTS | SB_OP_CHAINED),
             .params = SB_PARAMS([N] = &n, [P] = &p),
             .needs = "a result that fits the dtype and is at most about 2^62");
