/* What the descriptors of sums and gathers share. */
#pragma once

#include "../backward_params.h"

#define SHAPED_OP(op_flags, result_axes)                                                           \
    .version = 1, .form = SB_FORM_SHAPED, .flags = (op_flags), .types = SB_FLOAT_TYPES,            \
    .default_type = SB_FLOAT32, .outputs = SB_OUTPUTS(SB_OUTPUT("out", result_axes))

#define SUMMED_AXES(summary, example_sets)                                                         \
    SB_PARAM("axis", summary, SB_ROLE_SIZES, .flags = SB_PARAM_OPTIONAL | SB_PARAM_AXES,           \
             .domain = {"axes from -32 to 31", -SB_MAX_RANK, SB_MAX_RANK - 1},                     \
             SB_EXAMPLE(.axes = "-2", .sets = (example_sets)))

#define DISTINCT_AXES "each axis once, and within the rank"

#define ROW_INDICES(...)                                                                           \
    SB_PARAM("indices",                                                                            \
             "The index of a row for each item. An index that is out of range selects no row.",    \
             SB_ROLE_TENSOR, SB_PRECISION_INT64, __VA_ARGS__)
