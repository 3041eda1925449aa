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
#define UPDATE(name) SB_OUTPUT(name, NULL, SB_OUTPUT_UPDATE)

SB_DEFINE_OP(
        .name = "adam_step", .version = 1,
        .summary = "Takes one step of PyTorch's AdamW or Adam, and returns the new param, exp_avg "
                   "and exp_avg_sq. To update in place, pass those three tensors as the outputs.",
        .form = SB_FORM_SHAPED, .types = SB_FLOAT_TYPES, .default_type = SB_FLOAT32, .check = check,
        .outputs = SB_OUTPUTS(UPDATE("out"), UPDATE("exp_avg_out"), UPDATE("exp_avg_sq_out")),
        .params = SB_PARAMS(
            [PARAM] = STATE("param", "The weights.", -2, 2),
            [EXP_AVG] = STATE("exp_avg", "The running mean of the gradient.", -1, 1),
            [EXP_AVG_SQ] = STATE("exp_avg_sq", "The running mean of the squared gradient.", 0, 2),
            [GRAD] = STATE("grad", "The gradient.", -4, 4),
            [STEP] = SETTING(
                "step", "The number of this step, counted from 1. A fractional part is dropped.",
                SB_PARAM_REQUIRED, SB_EXAMPLE(1, 100)),
            [LR] = SETTING("lr", "The learning rate.", .default_value = 1e-3, SB_EXAMPLE(0, 1)),
            [BETA1] = SETTING("beta1", "The decay rate of exp_avg.", .default_value = 0.9,
                              SB_EXAMPLE(0, 0.96875)),
            [BETA2] = SETTING("beta2", "The decay rate of exp_avg_sq.", .default_value = 0.999,
                              SB_EXAMPLE(0, 0.96875)),
            [EPS] = SETTING("eps", "A small number that is added to the denominator.",
                            .default_value = 1e-8, SB_EXAMPLE(0.001, 1)),
            [WEIGHT_DECAY] = SETTING("weight_decay", "The coefficient of the weight decay.",
                                     SB_EXAMPLE(0, 1)),
            [DECOUPLED] = SB_PARAM("decoupled",
                                   "Whether the decay shrinks the weights directly, as in AdamW. "
                                   "If not, it is added to the gradient, as in Adam.",
                                   SB_ROLE_FLAG, .default_value = 1)));
