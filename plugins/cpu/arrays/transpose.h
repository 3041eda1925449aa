/* Transposes a square matrix that lies in registers. */
#pragma once

#include "lanes/lanes.h"

SB_INLINE sb_word sb_lane_numbers(void) {
    static const sb_scalar_word numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return sb_as_word(sb_load(numbers));
}

/* Each lane takes the lane that it names, where those of b follow those of a. The names should be
 * constants, so that the compiler can choose its best shuffle. */
SB_INLINE sb_real sb_pick_lanes(sb_real a, sb_real b, sb_word names) {
#if SB_LANES == 1
    return names ? b : a;
#elif defined(__clang__)
    sb_real picked = {0};
    SB_UNROLL
    for (int lane = 0; lane < SB_LANES; lane++) {
        picked[lane] = (names[lane] < SB_LANES ? a : b)[names[lane] % SB_LANES];
    }
    return picked;
#else
    return __builtin_shuffle(a, b, names);
#endif
}

/* Each of the `count` registers is a row, whose entries are SB_LANES / count lanes wide. A round
 * swaps the two off-diagonal blocks of every square of one size. */
SB_INLINE void sb_transpose(sb_real *rows, int count) {
    SB_UNROLL
    for (int round = 0; round < __builtin_ctz(count); round++) {
        const int distance = 1 << round;
        const sb_scalar_word width = SB_LANES / count * distance;
        const sb_word lanes = sb_lane_numbers();
        const sb_word left = (lanes & ~width) + (lanes & width) * (SB_LANES / width);
        SB_UNROLL
        for (int i = 0; i < count; i++) {
            if (!(i & distance)) {
                const sb_real upper = rows[i], lower = rows[i + distance];
                rows[i] = sb_pick_lanes(upper, lower, left);
                rows[i + distance] = sb_pick_lanes(upper, lower, left + width);
            }
        }
    }
}
