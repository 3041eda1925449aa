/* Adds up an array in neighbouring pairs, level by level. */
#pragma once

#include "kernel/drivers/loss.h"

#include "lanes/shuffle.h"
#include "plugins/cpu/drivers.h"

/* Three levels of neighbours, from eight registers to one. A move across the halves of an AVX2
 * register is slow, so there the first two levels stay within the halves. */
SB_INLINE sb_real sb_add_eights(const sb_scalar *values) {
    sb_real tree[8];
    SB_UNROLL
    for (ptrdiff_t i = 0; i < 8; i++) {
        tree[i] = sb_load(values + i * SB_LANES);
    }
#if SB_LANES == 8 && SB_BITS == 32
    SB_UNROLL
    for (int i = 0; i < 6; i++) {
        const sb_real a = tree[2 * i % 8], b = tree[(2 * i + 1) % 8];
        tree[i] =
            __builtin_shufflevector(a, b, SB_FIRSTS) + __builtin_shufflevector(a, b, SB_SECONDS);
    }
    return __builtin_shufflevector(tree[4], tree[5], 0, 1, 2, 3, 12, 13, 14, 15) +
           __builtin_shufflevector(tree[4], tree[5], 4, 5, 6, 7, 8, 9, 10, 11);
#else
    SB_UNROLL
    for (int i = 0; i < 7; i++) {
        tree[i] = sb_add_neighbours(tree[2 * i % 8], tree[(2 * i + 1) % 8]);
    }
    return tree[6];
#endif
}

/* Adds neighbours until `count` values are `left`. Values past either are not kept. */
SB_INLINE void sb_halve(sb_scalar *values, int count, int left) {
    /* Three levels at once, while they fill whole registers. */
    for (; count >= 8 * left && count % (8 * SB_LANES) == 0; count /= 8) {
        for (ptrdiff_t at = 0; 8 * at < count; at += SB_LANES) {
            sb_store(values + at, sb_add_eights(values + 8 * at));
        }
    }
    for (; count > left; count /= 2) {
        for (ptrdiff_t at = 0; 2 * at < count; at += SB_LANES) {
            sb_store(values + at, sb_add_neighbours(sb_load(values + 2 * at),
                                                    sb_load(values + 2 * at + SB_LANES)));
        }
    }
}

/* The same tree over the totals of a pass's tasks. */
static inline double sb_sum_of_tasks(const double *totals, size_t tasks) {
    sb_pairwise sum;
    sum.count = 0;
    for (size_t task = 0; task < tasks; task++) {
        sb_pairwise_add(&sum, totals[task], false);
    }
    return sb_pairwise_total(&sum, false);
}
