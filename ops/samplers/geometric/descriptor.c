#include "../count_params.h"
#include "params.h"

static const sb_param p = {sizeof(sb_param),
                           "p",
                           "The probability that a trial succeeds.",
                           .precision = SB_PRECISION_FLOAT64,
                           .flags = SB_PARAM_REQUIRED,
                           .domain = {"a probability in (0, 1]", 0, 1, .low_open = 1},
                           SB_EXAMPLE(0.3125, 1)};

SB_DEFINE_OP(.name = "geometric", .version = 1,
             .summary = "Draws the number of trials up to and including the first success, so the "
                        "smallest draw is 1.",
             COUNT_SAMPLER, .params = SB_PARAMS([P] = &p));
