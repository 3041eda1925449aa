#include <samebits/descriptor.h>

#include "params.h"

static const sb_param low = {sizeof(sb_param), "low", "The smallest value.",
                             .precision = SB_PRECISION_INT64, SB_EXAMPLE(0, 20)};

static const sb_param high = {sizeof(sb_param),
                              "high",
                              "One more than the largest value.",
                              .precision = SB_PRECISION_INT64,
                              .flags = SB_PARAM_REQUIRED,
                              SB_EXAMPLE(21, 128)};

SB_DEFINE_OP(.name = "randint", .version = 1,
             .summary = "Draws integers from [low, high). All are exactly as likely.",
             SB_INTEGER_SAMPLER(SB_OP_WIDE), .params = SB_PARAMS([LOW] = &low, [HIGH] = &high),
             .needs = "low < high, and a dtype that holds low and high - 1");
