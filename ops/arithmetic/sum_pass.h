/* One pass of a sum; schedule.h has the order. */
#pragma once

#include "ops/space.h"

#define SB_SUM_TYPE SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64)

/* What a kernel says of its sum: the outputs' axes, and the terms of one output. */
typedef struct {
    int output_rank;
    int64_t extents[2 * SB_MAX_RANK + 1];
    sb_offsets strides[2 * SB_MAX_RANK + 1];
    sb_space terms;
} sb_sum_axes;

static inline void sb_add_output_axis(sb_sum_axes *axes, int64_t extent, int64_t from, int64_t to) {
    const sb_offsets strides = {from, to};
    axes->extents[axes->output_rank] = extent;
    axes->strides[axes->output_rank++] = strides;
}

/* How far a step along an output axis moves: in the source, or else in the target. */
static inline int64_t step_of(const sb_sum_axes *axes, int axis) {
    const sb_offsets strides = axes->strides[axis];
    return __builtin_llabs(axes->terms.count > 1 ? strides.from : strides.to);
}

/* Writes the sum of each group of each output's terms. */
typedef struct {
    const char *from;
    char *to;
    sb_type from_type, to_type;
    int64_t group, groups; /* the terms in a group, and the groups of one output */
    int64_t group_stride;  /* in the target */
    sb_space outputs, terms;
} sb_sum_pass;

/* Whether neighbouring outputs lie nearer in memory than the terms of one, as in a column sum. */
static inline bool sb_sums_across(const sb_sum_pass *pass) {
    return pass->outputs.count > 1 && __builtin_llabs(sb_last_strides(&pass->outputs).from) <
                                          __builtin_llabs(sb_last_strides(&pass->terms).from);
}
