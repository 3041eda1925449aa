/* matmul, and three relatives that share its kernel. With the two that transpose a factor, each
 * product's backward pass is made of the others, so there are derivatives of every order. */
#include <samebits/descriptor.h>

#include "params.h"

#define PRODUCT(op_flags, result_axes)                                                             \
    .version = 1, .form = SB_FORM_SHAPED, .flags = (op_flags), .types = SB_FLOAT_TYPES,            \
    .default_type = SB_FLOAT32, .outputs = SB_OUTPUTS(SB_OUTPUT("out", result_axes))

#define FACTOR(name, summary, own_axes, example_axes, gradient)                                    \
    SB_PARAM(name, summary, SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, .axes = (own_axes),         \
             .types = SB_FLOAT_TYPES, SB_EXAMPLE(-2, 2, .axes = (example_axes)),                   \
             .backward = (gradient))

#define BIAS_AND_ORDER(summary, own_axes, example_axes, gradient)                                  \
    [BIAS] = SB_PARAM("bias", summary, SB_ROLE_TENSOR, .flags = SB_PARAM_OPTIONAL,                 \
                      .axes = (own_axes), .types = SB_FLOAT_TYPES,                                 \
                      SB_EXAMPLE(-2, 2, 1, .axes = (example_axes)), .backward = (gradient)),       \
    [SINGLE_CHAIN] =                                                                               \
        SB_PARAM("single_chain",                                                                   \
                 "Whether to add all terms from left to right. Padding with zeros then changes "   \
                 "nothing, wherever it lies, but long sums are less accurate.",                    \
                 SB_ROLE_FLAG)

#define COLUMN_BIAS                                                                                \
    BIAS_AND_ORDER("A vector that is added to each row of the result.", "columns", "5",            \
                   SB_BACKWARD("sum", SB_GRAD("x"), SB_NUMBER("axis", -2)))

#define TIMES(op, a, b) SB_BACKWARD(op, a, b, SB_LEFT_OUT("bias"))

SB_DEFINE_OP(.name = "matmul",
             .summary = "Multiplies matrices, and adds the terms in the same order on every "
                        "device. Leading axes are a batch, and broadcast.",
             PRODUCT(0, "rows/,columns/"),
             .params = SB_PARAMS([A] = FACTOR("a", "The left matrix.", "rows,terms", "3 n",
                                              TIMES("matmul_transposed_b", SB_GRAD("a"),
                                                    SB_SAVED("b", "b"))),
                                 [B] = FACTOR("b", "The right matrix.", "terms,columns", "n 5",
                                              TIMES("matmul_transposed_a", SB_SAVED("a", "a"),
                                                    SB_GRAD("b"))),
                                 COLUMN_BIAS));

SB_DEFINE_OP(.name = "matmul_transposed_a",
             .summary = "Multiplies the transpose of a by b, as matmul would.",
             PRODUCT(SB_OP_BACKWARD, "rows/,columns/"),
             .params = SB_PARAMS([A] = FACTOR("a", "A matrix [..., K, M].", "terms,rows", "n 3",
                                              TIMES("matmul_transposed_b", SB_SAVED("a", "b"),
                                                    SB_GRAD("b"))),
                                 [B] = FACTOR("b", "A matrix [..., K, N].", "terms,columns", "n 5",
                                              TIMES("matmul", SB_SAVED("a", "a"), SB_GRAD("b"))),
                                 COLUMN_BIAS));

SB_DEFINE_OP(.name = "matmul_transposed_b",
             .summary = "Multiplies a by the transpose of b, as matmul would.",
             PRODUCT(SB_OP_BACKWARD, "rows/,columns/"),
             .params = SB_PARAMS([A] = FACTOR("a", "A matrix [..., M, K].", "rows,terms", "n 7",
                                              TIMES("matmul", SB_GRAD("a"), SB_SAVED("b", "b"))),
                                 [B] = FACTOR("b", "A matrix [..., N, K].", "columns,terms", "5 7",
                                              TIMES("matmul_transposed_a", SB_GRAD("a"),
                                                    SB_SAVED("b", "a"))),
                                 COLUMN_BIAS));

#define TERMS "terms0,terms1,terms2,terms3"
#define COLUMNS "columns0,columns1,columns2,columns3"

SB_DEFINE_OP(.name = "matmul_windows",
             .summary = "Computes a matmul in which the summed axis and the columns each consist "
                        "of four axes, in row-major order. On strided views of an image, that is a "
                        "convolution or its backward pass.",
             PRODUCT(SB_OP_BACKWARD, "rows," COLUMNS),
             .params =
                 SB_PARAMS([A] = FACTOR("a", "The left factor, such as the filters.", "rows," TERMS,
                                        "3 2 1 2 3", NULL),
                           [B] = FACTOR("b", "The right factor, such as the windows of an image.",
                                        TERMS "," COLUMNS, "2 1 2 3 2 1 1 n", NULL),
                           BIAS_AND_ORDER("A vector that is added to each column of the result.",
                                          "rows", "3", NULL)));
