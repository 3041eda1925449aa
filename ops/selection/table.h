/* Where weights and their table lie. A table is int32 [2, n, 2]: two planes of n 64-bit words, each
 * with its low half first. The planes hold the columns, and the weights as float64. */
#pragma once

#include "picks.h"

enum { SB_COLUMN_PLANE, SB_WEIGHT_PLANE, SB_TABLE_RANK = 3 };

typedef struct {
    char *data; /* or NULL */
    int64_t stride, half_stride;
    bool packed; /* each word is whole and aligned */
} sb_plane;

static inline sb_plane sb_plane_of(const sb_job *job, int slot, int plane) {
    const int64_t *strides = job->inner[slot].strides;
    char *data = job->operands[slot].data + plane * strides[0];
    const sb_plane found = {data, strides[1], strides[2],
                            strides[2] == 4 && ((uintptr_t)data | (uintptr_t)strides[1]) % 8 == 0};
    return found;
}

static inline sb_plane sb_dense_plane(void *words) {
    const sb_plane plane = {(char *)words, 8, 4, true};
    return plane;
}

SB_INLINE uint64_t sb_read_word(sb_plane plane, int64_t i) {
    const char *at = plane.data + i * plane.stride;
    return plane.packed ? *(const uint64_t *)at
                        : *(const uint32_t *)at |
                              (uint64_t) * (const uint32_t *)(at + plane.half_stride) << 32;
}

SB_INLINE void sb_write_word(sb_plane plane, int64_t i, uint64_t word) {
    char *at = plane.data + i * plane.stride;
    if (plane.packed) {
        *(uint64_t *)at = word;
    } else {
        *(uint32_t *)at = (uint32_t)word;
        *(uint32_t *)(at + plane.half_stride) = (uint32_t)(word >> 32);
    }
}

SB_INLINE uint64_t sb_bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SB_INLINE double sb_double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

typedef struct {
    sb_plane plane;
    int type; /* sb_type; SB_TYPE_COUNT for a table's plane */
    int64_t n;
} sb_weights;

static inline bool sb_is_table(const sb_job *job, int slot) {
    return job->inner[slot].rank == SB_TABLE_RANK;
}

static inline int64_t sb_weight_count(const sb_job *job, int slot) {
    return job->inner[slot].extents[sb_is_table(job, slot)];
}

/* From a slot that holds weights or their table. */
static inline sb_weights sb_weights_in(const sb_job *job, int slot) {
    sb_weights weights = {{job->operands[slot].data, job->inner[slot].strides[0], 0, false},
                          job->operands[slot].type,
                          sb_weight_count(job, slot)};
    if (sb_is_table(job, slot)) {
        weights.plane = sb_plane_of(job, slot, SB_WEIGHT_PLANE);
        weights.type = SB_TYPE_COUNT;
    }
    return weights;
}

SB_INLINE double sb_weight_at(const sb_weights *weights, int64_t i) {
    if (weights->type == SB_TYPE_COUNT) {
        return sb_double_of_bits(sb_read_word(weights->plane, i));
    }
    const char *at = weights->plane.data + i * weights->plane.stride;
    return SB_BY_BACKEND(sb_read_double, sb_read_as<double>)((sb_type)weights->type, at);
}

/* The running sums that a table is made from, which ops/selection/alias.h defines. */
typedef struct {
    /* Totals over the weights, each of which depends on those before it. */
    uint64_t largest, rough, mass;
} sb_weight_totals;

typedef struct {
    uint64_t deficit, excess;
} sb_balance;

/* A backend whose searches walk puts so many of the largest balance after the running sums. */
enum { SB_SEARCH_STRIDE = 8 };

typedef struct {
    int64_t n;
    sb_weight_totals *totals;
    sb_balance *running; /* [n], each with its own item's */
} sb_weight_sums;
