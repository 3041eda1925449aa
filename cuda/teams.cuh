/* Reductions within teams: aligned runs of a block's threads, a power of two long. They combine
 * neighbours, level by level, and leave the result with every member. */
#pragma once

#include "grid.cuh"

/* `combine` must commute. Every thread of the block must call this, with one `team`. */
template <class Value, int Count, class Combine>
SB_DEVICE void sb_team_reduce(int team, Value (&values)[Count], Combine combine) {
    __shared__ Value of_warps[Count][SB_WARPS];
    const auto exchange = [&](int members) {
        SB_UNROLL
        for (int distance = 1; distance < SB_WARP; distance *= 2) {
            if (distance >= members) {
                break;
            }
            SB_UNROLL
            for (int i = 0; i < Count; i++) {
                values[i] = combine(values[i], __shfl_xor_sync(SB_ALL_LANES, values[i], distance));
            }
        }
    };
    exchange(team);
    if (team <= SB_WARP) {
        return;
    }
    const int warps = team / SB_WARP, warp = threadIdx.x / SB_WARP, lane = threadIdx.x % SB_WARP;
    __syncthreads();
    SB_UNROLL
    for (int i = 0; i < Count && lane == 0; i++) {
        of_warps[i][warp] = values[i];
    }
    __syncthreads();
    SB_UNROLL
    for (int i = 0; i < Count; i++) {
        values[i] = of_warps[i][(warp & -warps) + (lane & (warps - 1))];
    }
    exchange(warps);
}

template <class Value, int Count> SB_DEVICE void sb_team_sum(int team, Value (&values)[Count]) {
    sb_team_reduce(team, values, [](Value a, Value b) { return a + b; });
}

SB_DEVICE double sb_block_sum(double value) {
    double values[] = {value};
    sb_team_sum(SB_THREADS, values);
    return values[0];
}
