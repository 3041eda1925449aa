/* What the descriptors of the losses over rows share. */
#pragma once

#include "../loss_params.h"

#define ROW_INPUT_WITH(rule, name, core_axes, summary, low, high)                                  \
    SB_PARAM(name, summary, SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, .axes = (core_axes),        \
             SB_EXAMPLE(low, high), .backward = (rule))

/* Of a loss with ROW_WRT. */
#define ROW_INPUT(name, ...) ROW_INPUT_WITH(LOSS_BACKWARD_FOR(name), name, __VA_ARGS__)

#define ROW_LOGITS(rule)                                                                           \
    ROW_INPUT_WITH(rule, "pred", "classes", "The logits, with the classes along `axis`.", -8, 8)

#define ROW_SMOOTHING                                                                              \
    SB_PARAM("smoothing",                                                                          \
             "Label smoothing: the share of the target that is spread evenly over all classes.",   \
             .domain = SB_PROBABILITY, SB_EXAMPLE(0, 0.5, .sets = 1))

#define ROW_Z_LOSS                                                                                 \
    SB_PARAM("z_loss", "The weight of the z-loss, which is the square of logsumexp(pred).",        \
             .domain = SB_NON_NEGATIVE, SB_EXAMPLE(0, 0.125))

#define ROW_SOFTCAP                                                                                \
    SB_PARAM("softcap",                                                                            \
             "A soft limit on the logits. Each logit x becomes softcap * tanh(x / softcap).",      \
             .flags = SB_PARAM_OPTIONAL, .domain = SB_POSITIVE, SB_EXAMPLE(2, 30, .sets = 2))

#define ROW_TEMPERATURE                                                                            \
    SB_PARAM("temperature", "The temperature T, which divides both sets of logits.",               \
             .default_value = 1, .domain = SB_POSITIVE, SB_EXAMPLE(0.5, 4))

#define ROW_AXIS                                                                                   \
    SB_PARAM("axis", "The axis that the classes lie along.", SB_ROLE_AXIS, .default_value = -1)

#define ROW_WRT                                                                                    \
    SB_PARAM("wrt",                                                                                \
             "The input to differentiate with respect to. The gradient has the shape of pred "     \
             "either way.",                                                                        \
             SB_ROLE_CHOICE, .choices = SB_CHOICES("pred", "target"))

#define ROW_LOSS_OP(axes) .form = SB_FORM_ROWS, .outputs = ROW_LOSS_OUTPUTS(axes)

#define ROW_LOGITS_NEED "logits without NaN or +inf and not all -inf"
