#include "../layer_params.h"
#include "params.h"

/* The kernel's integer sums have room for so many. */
static const char *rule(sb_shaping *call) {
    return call->inner[X].extents[0] > 1 << 28 ? "rows of at most 2^28 columns" : NULL;
}

#define BACKWARD(...)                                                                              \
    SB_BACKWARD("softmax_backward", SB_GRAD("grad"), SB_SAVED("result", "out"), __VA_ARGS__)

SB_DEFINE_OP(
        .name = "softmax",
        .summary = "Computes the softmax of x * scale + mask along the last axis. Masked columns "
                   "change no bit of the other columns, so the result does not depend on padding.",
        LAYER_OP(0), .outputs = SB_OUTPUTS(ROW_OUTPUT), .rule = rule,
        .params = SB_PARAMS(
            [X] = ROW_INPUT("x", "The logits.", SB_EXAMPLE(-8, 8),
                            .backward = BACKWARD(SB_SAVED("scale", "scale"))),
            [MASK] = ROW_EXTRA("mask",
                               "An additive mask, such as 0 to keep a column and -inf to drop it. "
                               "Its leading axes broadcast.",
                               0, SB_EXAMPLE(-4, 0, .sets = 2),
                               .backward = BACKWARD(SB_LEFT_OUT("scale"))),
            [SCALE] = SOFTMAX_SCALE, [LOG] = SOFTMAX_LOG,
            [SAFE] = SB_PARAM(
                "safe",
                "Whether a row that is all -inf gives probabilities of 0. By default it gives NaN.",
                SB_ROLE_FLAG)));
