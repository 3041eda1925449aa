/* Sums in neighbouring pairs, level by level: of a thread's values, and across a warp. */
#pragma once

#include "grid.cuh"

template <int Count, int Half = 1, class Value> SB_DEVICE Value sb_add_tree(const Value *values) {
    if constexpr (Count == 1) {
        return values[0];
    } else if constexpr (2 * Half < Count) {
        return sb_add_tree<Count, 2 * Half>(values);
    } else {
        return sb_add_tree<Half>(values) + sb_add_tree<Count - Half>(values + Half);
    }
}

/* Adds up each of `sums` over the warp, from lanes `Distance` apart on. Two lanes swap half of
 * their sums at each level, so that a lane ends with the one that its low bits name. */
template <int Count, int Distance = 1>
SB_DEVICE sb_real sb_add_across_lanes(sb_real *sums, int lane) {
    if constexpr (Distance == SB_WARP) {
        return sums[0];
    } else {
        const bool keeps_odd = lane & Distance;
        SB_UNROLL
        for (int i = 0; 2 * i < Count; i++) {
            const sb_real even = sums[2 * i], odd = sums[min(2 * i + 1, Count - 1)];
            sums[i] = (keeps_odd ? odd : even) +
                      __shfl_xor_sync(SB_ALL_LANES, keeps_odd ? even : odd, Distance);
        }
        return sb_add_across_lanes<(Count + 1) / 2, 2 * Distance>(sums, lane);
    }
}
