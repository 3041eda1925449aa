/* The functions that elementwise and its backward op offer, in the order of their choices. */
#pragma once

/* clang-format off */
enum {
    EXP, EXPM1, LOG, LOG1P, LOG2, LOG10, SQRT, RSQRT, RECIPROCAL, POWER, SIN, COS, TANH, ERF, ERFC,
    ERFINV, SIGMOID, SOFTPLUS, SILU, GELU, GELU_TANH,
    TANH_OUTPUT, SIGMOID_OUTPUT /* of the backward op alone */
};

#define FUNCTION_NAMES                                                                             \
    "exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "rsqrt", "reciprocal", "power",       \
    "sin", "cos", "tanh", "erf", "erfc", "erfinv", "sigmoid", "softplus", "silu", "gelu",          \
    "gelu_tanh"
/* clang-format on */

#define EXPONENT_PARAM                                                                             \
    SB_PARAM("exponent", "For \"power\"; the other functions ignore it.", .default_value = 1,      \
             SB_EXAMPLE(-3, 4))
