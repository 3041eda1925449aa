/* What the descriptors of the confidences share. */
#pragma once

#include "../backward_params.h"

#define CONFIDENCE_OP                                                                              \
    .version = 1, .form = SB_FORM_ELEMENTS, .flags = SB_OP_BAD_RESULTS, .types = SB_FLOAT_TYPES,   \
    .default_type = SB_FLOAT32, .outputs = SB_OUTPUTS(SB_OUTPUT("out"))

#define CONFIDENCE_INPUT(call)                                                                     \
    SB_PARAM("s", "The score, such as a sum of exponentials or the density along a ray.",          \
             SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED,                                            \
             .domain = {"a number >= 0", 0, HUGE_VAL, 0, 0}, SB_EXAMPLE(0, 6), .backward = (call))

#define COEFFICIENT(name, summary, call)                                                           \
    SB_PARAM(name, summary, .flags = SB_PARAM_REQUIRED, .domain = SB_FINITE, SB_EXAMPLE(-2, 2),    \
             .backward = (call))
#define TIMES_SAVED(call, name)                                                                    \
    SB_BACKWARD("multiply_add", SB_RESULT("a", call), SB_SAVED("b", name))

/* The parameters of the logit scale s + bias, given the call that makes the gradient at it. */
#define SIGMOID_PARAMS(at_logit)                                                                   \
    CONFIDENCE_INPUT(TIMES_SAVED(at_logit, "scale")),                                              \
        COEFFICIENT("scale", "The number that multiplies s.", TIMES_SAVED(at_logit, "s")),         \
        COEFFICIENT("bias", "The logit where s is 0.", at_logit)
