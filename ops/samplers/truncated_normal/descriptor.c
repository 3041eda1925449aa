#include "../normal_params.h"
#include "params.h"

#define SLOPE(wrt)                                                                                 \
    GRAD_TIMES(SB_RESULT("b", SB_BACKWARD("truncated_normal_slope", SB_RESULT("x", SELF_AGAIN),    \
                                          SB_CHOICE("wrt", wrt))))

static const sb_param low = {
    sizeof(sb_param),
    "low",
    "The lower bound, in the units of the draws. By default it is mean - 2 * std.",
    .flags = SB_PARAM_OPTIONAL,
    .domain = SB_ANY_NUMBER,
    SB_EXAMPLE(-3, -0.625, .sets = 2),
    .backward = SLOPE("low")};

static const sb_param high = {
    sizeof(sb_param),
    "high",
    "The upper bound, in the units of the draws. By default it is mean + 2 * std.",
    .flags = SB_PARAM_OPTIONAL,
    .domain = SB_ANY_NUMBER,
    SB_EXAMPLE(-0.5, 3, .sets = 2),
    .backward = SLOPE("high")};

static const char *check(const sb_value *args) {
    return sb_scalar_of(args[LOW]) > sb_scalar_of(args[HIGH]) ? "low <= high" : NULL;
}

SB_DEFINE_OP(
        .name = "truncated_normal", .version = 1,
        .summary = "Draws from a normal distribution that is cut off outside [low, high]. The "
                   "method is exact for any interval, even far out in a tail.",
        SB_FLOAT_SAMPLER,
        .params =
            SB_PARAMS([MEAN] = NORMAL_MEAN(SLOPE("mean")),
                      [STD] = NORMAL_STD(SLOPE("std"), SB_POSITIVE), [LOW] = &low, [HIGH] = &high),
        .needs =
            "a finite value of the dtype in [low, high], and low < high where one is left out: "
            "by default high is mean + 2 std, and low is mean - 2 std",
        .check = check);
