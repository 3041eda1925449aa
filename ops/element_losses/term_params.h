/* What the descriptors of the element-wise losses share. */
#pragma once

#include "../loss_params.h"

#define TERM_OP .form = SB_FORM_TERMS, .outputs = SB_OUTPUTS(LOSS_OUTPUTS(NULL))
#define LOSS_PARAMS LOSS_PARAMS_WITH(SB_REDUCE_MEAN, WEIGHTS_FROM_EACH_LOSS)

/* The name is "pred" or "target". */
#define TERM_INPUT(name, summary, low, high)                                                       \
    SB_PARAM(name, summary, SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, SB_EXAMPLE(low, high),      \
             .backward = LOSS_BACKWARD_FOR(name))

#define REGRESSION_INPUTS                                                                          \
    TERM_INPUT("pred", "The predictions, p.", -4, 4),                                              \
        TERM_INPUT("target", "The targets, y. They broadcast to the predictions.", -4, 4)

#define BINARY_TARGET                                                                              \
    TERM_INPUT("target", "The labels, y, from 0 to 1. They broadcast to the predictions.", 0, 1)

#define COUNT_TARGET                                                                               \
    TERM_INPUT("target", "The observed counts, y. They broadcast to the predictions.", 0, 8)
#define STIRLING_FLAG                                                                              \
    SB_PARAM("full",                                                                               \
             "Whether to add Stirling's approximation of ln(y!) where y > 1, which is y ln y - y " \
             "+ ln(2 pi y) / 2.",                                                                  \
             SB_ROLE_FLAG)

/* These two follow the op's own parameter. */
#define TERM_GRADIENT_PARAMS                                                                       \
    LOSS_UPSTREAM, SB_PARAM("wrt",                                                                 \
                            "The input to differentiate with respect to. The gradient has the "    \
                            "shape of pred either way.",                                           \
                            SB_ROLE_CHOICE, .choices = SB_CHOICES("pred", "target"))

#define DIFFERENCE_NEED "no NaN, and no equal infinities in pred and target"
