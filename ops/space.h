/* Some axes of a source and a target tensor, whose elements are numbered in row-major order. */
#pragma once

#include "kernel/kernel.h"

typedef struct {
    int64_t from, to; /* in bytes */
} sb_offsets;

typedef struct {
    int rank; /* 1 or more */
    int64_t count;
    int64_t extents[SB_MAX_RANK + 1];
    sb_offsets strides[SB_MAX_RANK + 1];
} sb_space;

/* A single element. */
static inline void sb_start_space(sb_space *space) {
    const sb_offsets still = {0, 0};
    space->rank = 1;
    space->count = space->extents[0] = 1;
    space->strides[0] = still;
}

/* Adds a last axis, as part of the one before where it continues that. */
static inline void sb_extend_space(sb_space *space, int64_t extent, int64_t from, int64_t to) {
    const sb_offsets strides = {from, to}, before = space->strides[space->rank - 1];
    if (extent == 1) {
        return;
    }
    if (space->count > 1 && (before.from != from * extent || before.to != to * extent)) {
        space->extents[space->rank++] = 1;
    }
    space->extents[space->rank - 1] *= extent;
    space->strides[space->rank - 1] = strides;
    space->count *= extent;
}

/* Where an element lies. `left` gets how many more the last axis has from there on, this one too.
 */
SB_INLINE sb_offsets sb_locate(const sb_space *space, int64_t element, int64_t *left) {
    sb_offsets at = {0, 0};
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        const int64_t extent = space->extents[axis];
        const int64_t above = axis > 0 ? (int64_t)((uint64_t)element / (uint64_t)extent) : 0;
        const int64_t position = element - above * extent;
        *left = axis == space->rank - 1 ? extent - position : *left;
        at.from += position * space->strides[axis].from;
        at.to += position * space->strides[axis].to;
        element = above;
    }
    return at;
}

SB_INLINE sb_offsets sb_offsets_of(const sb_space *space, int64_t element) {
    int64_t left = 0;
    return sb_locate(space, element, &left);
}

SB_INLINE sb_offsets sb_last_strides(const sb_space *space) {
    return space->strides[space->rank - 1];
}

/* Rounds a sum to an element of a tensor, with the one NaN that all devices write. */
SB_INLINE void sb_write_sum(sb_type type, char *at, sb_scalar sum) {
    sb_scalar_word bits;
    memcpy(&bits, &sum, sizeof bits);
    sb_write_result(type, at,
                    sum == sum ? bits : SB_NAN_BITS); /* NOLINT(misc-redundant-expression) */
}
