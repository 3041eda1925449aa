#include <samebits/descriptor.h>

#include "params.h"

static bool is_outside(sb_value value, double low, double high) {
    return value.kind != SB_TENSOR && value.kind != SB_NONE &&
           !(sb_scalar_of(value) >= low && sb_scalar_of(value) < high);
}

static const char *check(const sb_value *args) {
    if (is_outside(args[STEP], 1, 0x1p62)) {
        return "a step from 1 to 2^62";
    }
    if (is_outside(args[BETA1], 0, 1) || is_outside(args[BETA2], 0, 1)) {
        return "beta1 and beta2 in [0, 1)";
    }
    return is_outside(args[LR], 0, HUGE_VAL) || is_outside(args[EPS], 0, HUGE_VAL) ||
                   is_outside(args[WEIGHT_DECAY], 0, HUGE_VAL)
               ? "lr, eps and weight_decay that are finite and >= 0"
               : NULL;
}

#define STATE(name, summary, low, high)                                                            \
    SB_PARAM(name, summary, SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, .types = SB_FLOAT_TYPES,    \
             SB_EXAMPLE(low, high))
#define SETTING(name, summary, ...)                                                                \
    SB_PARAM(name, summary, SB_ROLE_PARAMETER, SB_PRECISION_FLOAT64, __VA_ARGS__)

SB_DEFINE_OP(
        .name = "adam_step", .version = 1,
        .summary =
            "A step of AdamW or Adam, as PyTorch has them. It gives the new param, exp_avg and "
            "exp_avg_sq, and each output may be the very tensor that it replaces.",
        .form = SB_FORM_SHAPED, .types = SB_FLOAT_TYPES, .default_type = SB_FLOAT32, .check = check,
        .outputs = SB_OUTPUTS(SB_OUTPUT("out"), SB_OUTPUT("exp_avg_out"),
                              SB_OUTPUT("exp_avg_sq_out")),
        .params = SB_PARAMS(
            [PARAM] = STATE("param", "The weights.", -2, 2),
            [EXP_AVG] = STATE("exp_avg", "The running mean of the gradient.", -1, 1),
            [EXP_AVG_SQ] = STATE("exp_avg_sq", "That of its square.", 0, 2),
            [GRAD] = STATE("grad", "The gradient.", -4, 4),
            [STEP] = SETTING("step", "The number of this step, from 1. A fraction is dropped.",
                             SB_PARAM_REQUIRED, SB_EXAMPLE(1, 100)),
            [LR] = SETTING("lr", "The learning rate.", .default_value = 1e-3, SB_EXAMPLE(0, 1)),
            [BETA1] = SETTING("beta1", "The share of exp_avg that stays.", .default_value = 0.9,
                              SB_EXAMPLE(0, 0.96875)),
            [BETA2] = SETTING("beta2", "The share of exp_avg_sq that stays.",
                              .default_value = 0.999, SB_EXAMPLE(0, 0.96875)),
            [EPS] = SETTING("eps", "What is added to the denominator.", .default_value = 1e-8,
                            SB_EXAMPLE(0.001, 1)),
            [WEIGHT_DECAY] = SETTING("weight_decay", "The strength of the pull towards 0.",
                                     SB_EXAMPLE(0, 1)),
            [DECOUPLED] = SB_PARAM(
                "decoupled",
                "Whether the decay shrinks the weights, as in AdamW, or adds to the gradient.",
                SB_ROLE_FLAG, .default_value = 1)));
