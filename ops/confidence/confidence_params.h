/* What the descriptors of the confidences share. */
#pragma once

#include <samebits/descriptor.h>

#define CONFIDENCE_OP                                                                              \
    .version = 1, .form = SB_FORM_ELEMENTS, .flags = SB_OP_BAD_RESULTS, .types = SB_FLOAT_TYPES,   \
    .default_type = SB_FLOAT32, .outputs = SB_OUTPUTS(SB_OUTPUT("out"))

#define CONFIDENCE_INPUT(formula)                                                                  \
    SB_PARAM("s", "A sum of exponentials, such as a ray's density.", SB_ROLE_INPUT,                \
             .flags = SB_PARAM_REQUIRED | SB_PARAM_DIFFERENTIABLE,                                 \
             .domain = {"a number >= 0", 0, HUGE_VAL, 0, 0}, SB_EXAMPLE(0, 6),                     \
             .derivative = (formula))
