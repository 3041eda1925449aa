#include "../../backward_params.h"

#include "params.h"

/* A draw is low (1 - u) + high u. */
#define FRACTION SB_RESULT("b", STANDARD_DRAW("low", "high"))

static const sb_param low = {sizeof(sb_param),
                             "low",
                             "The lower bound, which can be drawn.",
                             .default_value = 0,
                             .domain = SB_FINITE,
                             SB_EXAMPLE(-3, 0.5),
                             .backward =
                                 GRAD_TIMES(FRACTION, SB_NUMBER("c", -1), SB_GRAD("addend"))};

static const sb_param high = {sizeof(sb_param),
                              "high",
                              "The upper bound, which is never drawn.",
                              .default_value = 1,
                              .domain = SB_FINITE,
                              SB_EXAMPLE(1, 4),
                              .backward = GRAD_TIMES(FRACTION)};

SB_DEFINE_OP(.name = "uniform", .version = 1, .summary = "Draws uniformly from [low, high).",
             SB_FLOAT_SAMPLER, .params = SB_PARAMS([LOW] = &low, [HIGH] = &high),
             .needs = "low < high, with a finite value of the dtype in [low, high)");
