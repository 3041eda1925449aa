/* A batch of matrix products, and the order of its sums.
 *
 * An element's terms are cut into chains of 256. A chain starts from +0 and takes its terms in
 * rising order, with one fused multiply-add each. The chains' sums are added in neighbouring pairs,
 * level by level, with zeros past the last. Then the bias is added, and a zero is made positive.
 *
 * Any aligned group of 2^k chains is a branch of that tree. So a backend may give groups of
 * whatever size suits it to different threads, and add up their sums in the same way.
 *
 * Rows, columns and terms may each be numbered by several axes. That lets a batch of matrices with
 * one right-hand side be one tall matrix, and the windows of a convolution be read in place. */
#pragma once

#include <stdlib.h>

#include "ops/space.h"

enum { SB_CHAIN = 256 };
enum { SB_LEFT, SB_RIGHT, SB_BIAS, SB_RESULT, SB_FACTORS };
enum { SB_SIDE_AXES = 4 }; /* the most that number the rows, the columns or the terms */

#define SB_COMPUTED_TYPE SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64)

/* Bytes in each of the four tensors. */
typedef struct {
    int64_t of[SB_FACTORS];
} sb_steps;

typedef struct {
    int64_t extent;
    uint64_t reciprocal; /* (2^64 - 1) / extent */
    sb_steps stride;
} sb_product_axis;

/* One or more neighbours in sb_product.axes, the fastest first. */
typedef struct {
    int first, rank;
    int64_t count;
} sb_span;

typedef struct {
    char *data[SB_FACTORS]; /* the bias may be NULL */
    sb_type type[SB_FACTORS];
    /* side[SB_LEFT] numbers the rows, and side[SB_RIGHT] the columns. A line is either. */
    sb_span side[2], terms, batch;
    int biased_side;
    int64_t chain; /* the terms in one: SB_CHAIN, or as many more as hold them all */
    sb_product_axis axes[3 * SB_SIDE_AXES + SB_MAX_RANK + 1];
} sb_product;

/* The kernel defines this. It returns whether the result has any elements. */
static bool describe(const sb_job *job, sb_product *product);

SB_INLINE int64_t sb_smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

SB_INLINE int64_t sb_pieces(int64_t count, int64_t size) {
    return (count + size - 1) / size;
}

static inline sb_span sb_start_span(sb_product *product, int first) {
    const sb_product_axis single = {1, UINT64_MAX, {{0}}};
    const sb_span span = {first, 1, 1};
    product->axes[first] = single;
    return span;
}

/* Adds a slowest axis, as part of the one before where it continues that. */
static inline void sb_extend_span(sb_product *product, sb_span *span, int64_t extent,
                                  sb_steps stride) {
    sb_product_axis *last = &product->axes[span->first + span->rank - 1];
    span->count *= extent;
    if (extent <= 1) {
        return;
    }
    bool continues = last->extent > 1;
    for (int tensor = 0; tensor < SB_FACTORS; tensor++) {
        continues &= stride.of[tensor] == last->stride.of[tensor] * last->extent;
    }
    if (!continues) {
        last = last->extent > 1 ? &product->axes[span->first + span->rank++] : last;
        last->extent = 1;
        last->stride = stride;
    }
    last->extent *= extent;
    last->reciprocal = UINT64_MAX / (uint64_t)last->extent;
}

SB_INLINE int64_t sb_quotient(int64_t index, const sb_product_axis *axis) {
#ifdef __CUDA_ARCH__
    const int64_t estimate = (int64_t)__umul64hi((uint64_t)index, axis->reciprocal);
#else
    const int64_t estimate = (int64_t)((__uint128_t)(uint64_t)index * axis->reciprocal >> 64);
#endif
    return estimate + (index - estimate * axis->extent >= axis->extent);
}

typedef struct {
    sb_steps at;
    int64_t run; /* how many indices the fastest axis has from here on, this one too */
} sb_spot;

SB_INLINE sb_spot sb_spot_of(const sb_product *product, sb_span span, int64_t index) {
    sb_spot spot = {{{0}}, 0};
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int i = 0; i < span.rank; i++) {
        const sb_product_axis *axis = &product->axes[span.first + i];
        const int64_t above = sb_quotient(index, axis), position = index - above * axis->extent;
        spot.run = i == 0 ? axis->extent - position : spot.run;
        SB_UNROLL
        for (int tensor = 0; tensor < SB_FACTORS; tensor++) {
            spot.at.of[tensor] += position * axis->stride.of[tensor];
        }
        index = above;
    }
    return spot;
}

/* The bytes between neighbours along the fastest axis. */
SB_INLINE int64_t sb_step(const sb_product *product, sb_span span, int tensor) {
    return product->axes[span.first].stride.of[tensor];
}

/* How far the first few indices reach in a tensor. A few, since a window's rows are short. */
static inline int64_t sb_spread(const sb_product *product, sb_span span, int tensor) {
    const int64_t steps = sb_smaller(span.count - 1, 7);
    return steps > 0 ? llabs(sb_spot_of(product, span, steps).at.of[tensor]) / steps : INT64_MAX;
}

/* Whether a tensor's neighbours along one span lie nearer together than along another. */
static inline bool sb_is_nearer(const sb_product *product, int tensor, sb_span span,
                                sb_span other) {
    return sb_spread(product, span, tensor) <= sb_spread(product, other, tensor);
}

/* What a line adds to its elements. The other side's lines add +0, so their sum is never -0. */
SB_INLINE sb_scalar sb_bias_of(const sb_product *product, int side, int64_t offset) {
    return product->data[SB_BIAS] && side == product->biased_side
               ? (sb_scalar)sb_read_double(product->type[SB_BIAS], product->data[SB_BIAS] + offset)
               : 0;
}

/* Where there are no terms, there is one empty chain. */
SB_INLINE int64_t sb_chains(const sb_product *product) {
    return product->terms.count > 0 ? sb_pieces(product->terms.count, product->chain) : 1;
}

/* Chains are added as a binary counter counts. While chain number `chain` of a group is summed,
 * there waits a sum of 2^k chains at level k for each bit k of that number. It takes those up to
 * the first gap, and waits in the gap. The last chain takes them all. */
SB_INLINE uint64_t sb_levels_taken(int64_t chain, bool is_last) {
    return (uint64_t)(is_last ? chain : chain & ~(chain + 1));
}

static inline int sb_levels_for(int64_t chains) {
    return chains > 1 ? 64 - __builtin_clzll((uint64_t)chains - 1) : 0;
}

/* Makes (b^T a^T)^T of a b, which has the same bits. */
static inline void sb_swap_sides(sb_product *product) {
    char *const data = product->data[SB_LEFT];
    const sb_type type = product->type[SB_LEFT];
    const sb_span rows = product->side[SB_LEFT];
    product->data[SB_LEFT] = product->data[SB_RIGHT];
    product->type[SB_LEFT] = product->type[SB_RIGHT];
    product->side[SB_LEFT] = product->side[SB_RIGHT];
    product->data[SB_RIGHT] = data;
    product->type[SB_RIGHT] = type;
    product->side[SB_RIGHT] = rows;
    product->biased_side = 1 - product->biased_side;
    for (int i = 0; i < product->batch.first + product->batch.rank; i++) {
        int64_t *stride = product->axes[i].stride.of;
        const int64_t left = stride[SB_LEFT];
        stride[SB_LEFT] = stride[SB_RIGHT];
        stride[SB_RIGHT] = left;
    }
}
