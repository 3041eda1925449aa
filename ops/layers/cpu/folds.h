/* The folds of a sweep's partial results on the CPU. */
#pragma once

#include "../row.h"

/* Each lane's partner, which is `d` lanes away. */
#define PARTNERS_2(first, d) (first) ^ (d), ((first) + 1) ^ (d)
#define PARTNERS_4(first, d) PARTNERS_2(first, d), PARTNERS_2((first) + 2, d)
#define PARTNERS_8(first, d) PARTNERS_4(first, d), PARTNERS_4((first) + 4, d)
#if SB_LANES == 16
#define PARTNERS(d) PARTNERS_8(0, d), PARTNERS_8(8, d)
#elif SB_LANES == 8
#define PARTNERS(d) PARTNERS_8(0, d)
#elif SB_LANES == 4
#define PARTNERS(d) PARTNERS_4(0, d)
#else
#define PARTNERS(d) PARTNERS_2(0, d)
#endif
#define FOLDED(kind, x, d)                                                                         \
    ((d) < SB_LANES ? sb_combine(kind, x, __builtin_shufflevector(x, x, PARTNERS((d) % SB_LANES))) \
                    : (x))

/* Every lane gets the result. */
SB_INLINE sb_real fold_lanes(int kind, sb_real x) {
    (void)kind;
#if SB_LANES > 1
    x = FOLDED(kind, x, 8);
    x = FOLDED(kind, x, 4);
    x = FOLDED(kind, x, 2);
    x = FOLDED(kind, x, 1);
#endif
    return x;
}

/* Two folds of `4 quarter` sums, in one register. */
SB_INLINE sb_real fold_twice(const sb_scalar *sums, ptrdiff_t quarter) {
    return (sb_load(sums) + sb_load(sums + 2 * quarter)) +
           (sb_load(sums + quarter) + sb_load(sums + 3 * quarter));
}

/* Folds sums down to one. Their number is a power of two, and fills two registers at least. */
SB_INLINE sb_real fold_sums(sb_scalar *sums, int count) {
    for (; count > 4 * SB_LANES; count /= 4) {
        for (int at = 0; at < count / 4; at += SB_LANES) {
            sb_store(sums + at, fold_twice(sums + at, count / 4));
        }
    }
    return fold_lanes(SB_ONE_SUM, count == 4 * SB_LANES ? fold_twice(sums, SB_LANES)
                                                        : sb_load(sums) + sb_load(sums + SB_LANES));
}
