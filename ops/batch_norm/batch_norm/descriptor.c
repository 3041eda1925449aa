#include "../channel_params.h"
#include "params.h"

static const char *check(const sb_value *args) {
    return (args[RUNNING_MEAN].kind == SB_NONE) != (args[RUNNING_VAR].kind == SB_NONE)
               ? "both running_mean and running_var, or neither"
               : NULL;
}

#define SETTING(name, summary, value)                                                              \
    SB_PARAM(name, summary, SB_ROLE_PARAMETER, SB_PRECISION_FLOAT64, SB_PARAM_SHARED,              \
             .default_value = (value), SB_EXAMPLE(0.001, 1))

SB_DEFINE_OP(
        .name = "batch_norm",
        .summary =
            "Normalises each channel to (x - mean) * rstd * weight + bias, where rstd is 1 / "
            "sqrt(variance + eps). It also returns mean and rstd, which batch_norm_backward takes.",
        CHANNEL_OP(0), .check = check,
        .outputs = SB_OUTPUTS(SB_OUTPUT("out", VALUE_AXES), CHANNEL_OUTPUT("mean_out"),
                              CHANNEL_OUTPUT("rstd_out"),
                              SB_OUTPUT("running_out", "2,channels", SB_OUTPUT_WIDENED,
                                        .when = "update")),
        .params = SB_PARAMS(
            [X] = VALUES("x", "The input, with all axes after the channels flattened into one."),
            [RUNNING_MEAN] =
                PER_CHANNEL("running_mean",
                            "The running mean. Unless update is set, it replaces the batch's mean.",
                            SB_PARAM_OPTIONAL, 2),
            [RUNNING_VAR] = PER_CHANNEL("running_var",
                                        "The running variance, which is used in the same way.",
                                        SB_PARAM_OPTIONAL, 2),
            [WEIGHT] = CHANNEL_WEIGHT,
            [BIAS] = PER_CHANNEL("bias", "The offset of each channel.", SB_PARAM_OPTIONAL, 1),
            [UPDATE] =
                SB_PARAM("update",
                         "Whether to return the updated running mean and variance as a fourth "
                         "result. If none were passed in, they are those of the batch.",
                         SB_ROLE_FLAG),
            [MOMENTUM] = SETTING(
                "momentum",
                "The weight of this batch in the update, which uses its unbiased variance.", 0.1),
            [EPS] = SETTING("eps", "A small number that is added to the variance.", 1e-5)));
