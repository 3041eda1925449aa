/* What the descriptors of the two losses over bins share. */
#pragma once

#include "bin_params.h"

#define LOSS_LOGITS                                                                                \
    SB_PARAM("logits", "A logit for each bin, along the last axis.", SB_ROLE_INPUT,                \
             .flags = SB_PARAM_REQUIRED, .axes = "bins", SB_EXAMPLE(-8, 8),                        \
             .backward = LOSS_BACKWARD)

/* A cross entropy is linear in its target. So its derivative is the cross entropy against each
 * bin's derivative, which the op `probs` gives. */
#define BIN_SLOPES(probs)                                                                          \
    SB_BACKWARD(probs, SB_SAVED("values", "targets"), SB_LAST_EXTENT("bins", "logits"),            \
                SB_NUMBER("slope", 1))
#define LOSS_SLOPES(probs)                                                                         \
    SB_BACKWARD("softmax_cross_entropy", SB_SAVED("pred", "logits"),                               \
                SB_RESULT("target", BIN_SLOPES(probs)), UNREDUCED)

#define LOSS_TARGETS(probs)                                                                        \
    SB_PARAM("targets",                                                                            \
             "The true value for each row. A value outside the bins goes to the nearest bin.",     \
             .precision = SB_PRECISION_FLOAT64, .flags = SB_PARAM_REQUIRED, .domain = SB_FINITE,   \
             SB_EXAMPLE(-6, 6),                                                                    \
             .backward =                                                                           \
                 SB_BACKWARD("reduction_backward", SB_RESULT("losses", LOSS_SLOPES(probs)),        \
                             SB_NUMBER("shares", 0), SB_GRAD("upstream")))

#define HISTOGRAM_LOSS_OP .form = SB_FORM_ROWS, .outputs = ROW_LOSS_OUTPUTS("bins")
