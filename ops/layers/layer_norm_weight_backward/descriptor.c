#include "../layer_params.h"
#include "params.h"

/* A number for each row, with an axis for the columns. */
#define PER_ROW(name) SB_BACKWARD("sum_backward", SB_SAVED("grad", name), SB_NUMBER("axis", -1))
#define CENTERED                                                                                   \
    SB_BACKWARD("multiply_add", SB_RESULT("a", PER_ROW("mean")), SB_NUMBER("b", -1),               \
                SB_SAVED("addend", "x"))

#define TRANSPOSE                                                                                  \
    SB_BACKWARD_WITH(                                                                              \
        "multiply_add",                                                                            \
        SB_BINDINGS(SB_GRAD("a"), SB_RESULT("b", CENTERED), SB_RESULT("c", PER_ROW("rstd"))),      \
        .unless = "bias")

/* The rows are summed, so they are no batch. */
#define WHOLE(core_axes) .flags = SB_PARAM_REQUIRED | SB_PARAM_SHARED, .axes = (core_axes)
#define ROWS                                                                                       \
    SB_ROLE_INPUT, WHOLE("...,columns"), .types = SB_FLOAT_TYPES, SB_EXAMPLE(-4, 4, .axes = "n 19")
#define NUMBERS WHOLE("..."), SB_EXAMPLE(0.25, 2, .axes = "n")

SB_DEFINE_OP(
        .name = "layer_norm_weight_backward",
        .summary = "Computes the gradient of layer_norm for weight. That is the sum of grad * ((x "
                   "- mean) * rstd) over all rows, in the order that the op sum uses.",
        LAYER_OP(SB_OP_BACKWARD),
        .outputs = SB_OUTPUTS(ROW_OUTPUT, SB_OUTPUT("bias_out", "columns", .when = "bias")),
        .params =
            SB_PARAMS([GRAD] = SB_PARAM("grad", "The gradient with respect to the result.", ROWS,
                                        .backward = TRANSPOSE),
                      [X] = SB_PARAM("x", "The input, as rows.", ROWS), [MEAN] = NORM_MEAN(NUMBERS),
                      [RSTD] = NORM_RSTD(NUMBERS),
                      [BIAS] = SB_PARAM(
                          "bias",
                          "Whether to return the gradient for bias too, which is the sum of grad.",
                          SB_ROLE_FLAG)));
