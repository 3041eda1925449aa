/* What the descriptors of softmax and the norms share. */
#pragma once

#include "../backward_params.h"

#define LAYER_OP(op_flags)                                                                         \
    .version = 1, .form = SB_FORM_SHAPED, .flags = (op_flags), .types = SB_FLOAT_TYPES,            \
    .default_type = SB_FLOAT32

#define ROW_OUTPUT SB_OUTPUT("out", "columns")

#define ROW_INPUT(name, summary, ...)                                                              \
    SB_PARAM(name, summary, SB_ROLE_INPUT, .flags = SB_PARAM_REQUIRED, .axes = "columns",          \
             .types = SB_FLOAT_TYPES, __VA_ARGS__)

/* An optional tensor with a value for each column. */
#define ROW_EXTRA(name, summary, more_flags, ...)                                                  \
    SB_PARAM(name, summary, SB_ROLE_TENSOR, .flags = SB_PARAM_OPTIONAL | (more_flags),             \
             .axes = "columns", .types = SB_FLOAT_TYPES, __VA_ARGS__)

#define SOFTMAX_SCALE                                                                              \
    SB_PARAM("scale", "The number that multiplies x.", .default_value = 1, SB_EXAMPLE(0.25, 2))
#define SOFTMAX_LOG SB_PARAM("log", "Whether to return the log-softmax.", SB_ROLE_FLAG)

#define NORM_WEIGHT(...)                                                                           \
    ROW_EXTRA("weight", "The scale of each column.", SB_PARAM_SHARED,                              \
              SB_EXAMPLE(-2, 2, .sets = 2), __VA_ARGS__)
#define NORM_RMS                                                                                   \
    SB_PARAM("rms", "Whether to skip subtracting the mean, which gives the RMS norm.", SB_ROLE_FLAG)

/* What layer_norm has saved for each row. */
#define NORM_STAT(name, summary, ...)                                                              \
    SB_PARAM(name, summary, SB_ROLE_TENSOR, .types = SB_FLOAT_TYPES, __VA_ARGS__)
#define NORM_MEAN(...) NORM_STAT("mean", "Each row's mean, as layer_norm saved it.", __VA_ARGS__)
#define NORM_RSTD(...)                                                                             \
    NORM_STAT("rstd", "Each row's 1 / sqrt(variance + eps), as layer_norm saved it.", __VA_ARGS__)
