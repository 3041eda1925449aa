#include "../layer_params.h"
#include "params.h"

/* A number for each row, with an axis for the columns. */
#define PER_ROW(name) SB_BACKWARD("sum_backward", SB_SAVED("grad", name), SB_NUMBER("axis", -1))
#define CENTERED                                                                                   \
    SB_BACKWARD("multiply_add", SB_RESULT("a", PER_ROW("mean")), SB_NUMBER("b", -1),               \
                SB_SAVED("addend", "x"))

SB_DEFINE_OP(
        .name = "layer_norm_weight_backward",
        .summary = "The gradient at a layer norm's weight: the sum of grad ((x - mean) rstd) over "
                   "all rows, in the order of the op sum.",
        LAYER_OP(SB_OP_BACKWARD),
        .outputs = SB_OUTPUTS(ROW_OUTPUT, SB_OUTPUT("bias_out", "columns", .when = "bias")),
        .params = SB_PARAMS(
            [GRAD] = LAYER_INPUT("grad", "The gradient at the result.", "...,columns",
                                 SB_EXAMPLE(-4, 4, .axes = "n 19"),
                                 .backward = GRAD_TIMES(SB_RESULT("b", CENTERED),
                                                        SB_RESULT("c", PER_ROW("rstd")))),
            [X] = LAYER_INPUT("x", "The rows.", "...,columns", SB_EXAMPLE(-3, 5, .axes = "n 19")),
            [MEAN] = NORM_MEAN("...", .axes = "n"), [RSTD] = NORM_RSTD("...", .axes = "n"),
            [BIAS] = SB_PARAM(
                "bias", "Whether the gradient at the bias, the sum of grad, is a second result.",
                SB_ROLE_FLAG)));
