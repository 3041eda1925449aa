#include "../term_params.h"

#define LOSS "sigmoid_cross_entropy"

DEFINE_LOSS(.summary = "Computes the binary cross entropy of a logit p, which is ln(1 + e^p) - t "
                       "p. The target t is y (1 - smoothing) + smoothing / 2.",
            TERM_OP,
            .params = SB_PARAMS(
                TERM_INPUT("pred", "The logits, p.", -8, 8), BINARY_TARGET, LOSS_PARAMS,
                SB_PARAM("smoothing", "Label smoothing: how far the labels move towards 1/2.",
                         SB_ROLE_PARAMETER, .domain = SB_PROBABILITY, SB_EXAMPLE(0, 0.5)),
                TERM_GRADIENT_PARAMS,
                SB_PARAM("pos_weight",
                         "The weight of the positive label's term, which is t ln(1 + e^-p).",
                         SB_ROLE_PARAMETER, .default_value = 1, .domain = SB_FINITE,
                         SB_EXAMPLE(0.25, 4, .sets = 2))),
            .needs = "no NaN, and a target in [0, 1]");
