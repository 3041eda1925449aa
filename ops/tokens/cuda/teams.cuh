/* One value's largest and total over a team, as in cuda/teams.cuh. Integers take a shorter way
 * where the device reduces a warp in one instruction. */
#pragma once

#include "cuda/teams.cuh"

namespace {

template <class Value> SB_DEVICE Value team_largest(int team, Value own) {
    Value values[] = {own};
    sb_team_reduce(team, values, [](Value a, Value b) { return max(a, b); });
    return values[0];
}

template <class Value> SB_DEVICE Value team_total(int team, Value own) {
    Value values[] = {own};
    sb_team_sum(team, values);
    return values[0];
}

#if __CUDA_ARCH__ >= 800
/* For a team of whole warps. Zero must change no result. */
template <class Value, class Reduce> SB_DEVICE Value by_warps(int team, Value own, Reduce reduce) {
    __shared__ Value of_warps[SB_WARPS];
    const int warps = team / SB_WARP, warp = threadIdx.x / SB_WARP, lane = threadIdx.x % SB_WARP;
    own = reduce(own);
    if (warps == 1) {
        return own;
    }
    __syncthreads();
    if (lane == 0) {
        of_warps[warp] = own;
    }
    __syncthreads();
    return reduce(lane < warps ? of_warps[(warp & -warps) + lane] : 0);
}

SB_DEVICE unsigned warp_total(unsigned own) {
    return __reduce_add_sync(SB_ALL_LANES, own);
}

SB_DEVICE unsigned team_largest(int team, unsigned own) {
    const auto reduce = [](unsigned x) { return __reduce_max_sync(SB_ALL_LANES, x); };
    return team < SB_WARP ? team_largest<unsigned>(team, own) : by_warps(team, own, reduce);
}

SB_DEVICE unsigned team_total(int team, unsigned own) {
    const auto reduce = [](unsigned x) { return warp_total(x); };
    return team < SB_WARP ? team_total<unsigned>(team, own) : by_warps(team, own, reduce);
}

SB_DEVICE uint64_t team_total(int team, uint64_t own) {
    const auto reduce = [](uint64_t x) {
        return (uint64_t{warp_total(x >> 32)} << 32) +
               (uint64_t{warp_total(x >> 16 & 0xFFFF)} << 16) + warp_total(x & 0xFFFF);
    };
    return team < SB_WARP ? team_total<uint64_t>(team, own) : by_warps(team, own, reduce);
}
#endif

} // namespace
