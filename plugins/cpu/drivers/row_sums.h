/* The reductions over a row, in the order that drivers/rows.h lays down. */
#ifndef SAMEBITS_CPU_ROW_SUMS_H
#define SAMEBITS_CPU_ROW_SUMS_H

#include "../drivers.h"
#include "lanes/shuffle.h"

/* The largest of `peak` and `count` values, NaNs aside, with a zero as +0. The values go on to a
 * multiple of 64. */
SB_INLINE sb_scalar sb_raise_peak(sb_scalar peak, const sb_scalar *values, int count) {
    enum { CHAINS = 4 };
    sb_real peaks[CHAINS] = {sb_splat(peak), sb_splat(peak), sb_splat(peak), sb_splat(peak)};
    for (int at = 0; at < count; at += CHAINS * SB_LANES) {
        SB_UNROLL
        for (int i = 0; i < CHAINS; i++) {
            peaks[i] = sb_max(sb_load(values + at + (ptrdiff_t)i * SB_LANES), peaks[i]);
        }
    }
    return sb_largest_lane(sb_max(sb_max(peaks[0], peaks[1]), sb_max(peaks[2], peaks[3]))) + 0;
}

/* Adds neighbours until `count` values are `left`. Values past either are not kept. */
SB_INLINE void sb_halve(sb_scalar *values, int count, int left) {
    /* Three levels at once, while they fill whole registers. */
    for (; count >= 8 * left && count % (8 * SB_LANES) == 0; count /= 8) {
        for (ptrdiff_t at = 0; 8 * at < count; at += SB_LANES) {
            sb_real tree[8];
            SB_UNROLL
            for (ptrdiff_t i = 0; i < 8; i++) {
                tree[i] = sb_load(values + 8 * at + i * SB_LANES);
            }
            SB_UNROLL
            for (int i = 0; i < 7; i++) {
                tree[i] = sb_add_neighbours(tree[2 * i % 8], tree[(2 * i + 1) % 8]);
            }
            sb_store(values + at, tree[6]);
        }
    }
    for (; count > left; count /= 2) {
        for (ptrdiff_t at = 0; 2 * at < count; at += SB_LANES) {
            sb_store(values + at, sb_add_neighbours(sb_load(values + 2 * at),
                                                    sb_load(values + 2 * at + SB_LANES)));
        }
    }
}

#endif
