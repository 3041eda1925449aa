#include <samebits/descriptor.h>

#include "params.h"

static const sb_param low = {sizeof(sb_param),
                             "low",
                             "The lower bound, which can be drawn.",
                             .flags = SB_PARAM_DIFFERENTIABLE,
                             .default_value = 0,
                             .domain = SB_FINITE,
                             SB_EXAMPLE(-3, 0.5),
                             .derivative = "grad * (1 - self(low=0, high=1))"};

static const sb_param high = {sizeof(sb_param),
                              "high",
                              "The upper bound, which is never drawn.",
                              .flags = SB_PARAM_DIFFERENTIABLE,
                              .default_value = 1,
                              .domain = SB_FINITE,
                              SB_EXAMPLE(1, 4),
                              .derivative = "grad * self(low=0, high=1)"};

SB_DEFINE_OP(.name = "uniform", .version = 1, .summary = "Uniform draws from [low, high).",
             SB_FLOAT_SAMPLER, .params = SB_PARAMS([LOW] = &low, [HIGH] = &high),
             .needs = "low < high, with a finite value of the dtype in [low, high)");
