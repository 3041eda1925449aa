/* The largest value of a row. */
#pragma once

#include "lanes/shuffle.h"

/* Raises each lane's peak to its share of `count` values, NaNs aside. The values go on to a
 * multiple of 64. */
SB_INLINE sb_real sb_raise_peaks(sb_real start, const sb_scalar *values, int count) {
    enum { CHAINS = 4 };
    sb_real peaks[CHAINS] = {start, start, start, start};
    for (int at = 0; at < count; at += CHAINS * SB_LANES) {
        SB_UNROLL
        for (int i = 0; i < CHAINS; i++) {
            peaks[i] = sb_max(sb_load(values + at + (ptrdiff_t)i * SB_LANES), peaks[i]);
        }
    }
    return sb_max(sb_max(peaks[0], peaks[1]), sb_max(peaks[2], peaks[3]));
}

/* With a zero as +0. */
SB_INLINE sb_scalar sb_peak_of(sb_real peaks) {
    return sb_largest_lane(peaks) + 0;
}
