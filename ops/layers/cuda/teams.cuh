/* The folds of a sweep that cross a team's threads. */
#pragma once

#include <type_traits>

#include "share.cuh"

namespace {

template <int Kind> using total_of = std::conditional_t<Kind == SB_TWO_COUNTS, int64_t, sb_real>;

/* The partial results that a member brings. A float sum folds the columns of a pack last. */
template <int Kind, int Pack>
constexpr int BROUGHT = Kind == SB_ONE_SUM || Kind == SB_TWO_SUMS ? Pack : 1;

template <int Kind> SB_DEVICE total_of<Kind> as_total(sb_real term) {
    if constexpr (Kind == SB_TWO_COUNTS) {
        return sb_count_in(term);
    } else {
        return term;
    }
}

template <int Kind> SB_DEVICE total_of<Kind> join(total_of<Kind> a, total_of<Kind> b) {
    if constexpr (Kind == SB_TWO_COUNTS) {
        return a + b;
    } else {
        return sb_combine(Kind, a, b);
    }
}

template <int Kind> SB_DEVICE total_of<Kind> join_lane(total_of<Kind> own, int distance) {
    return join<Kind>(own, __shfl_xor_sync(SB_ALL_LANES, own, distance));
}

/* Folds the totals at 0, Step, 2 Step and so on below End. Only the first `count` places exist. */
template <int Kind, int Step, int End>
SB_DEVICE total_of<Kind> fold_totals(const total_of<Kind> *totals, int count = End) {
    if constexpr (Step == End) {
        return count > 0 ? *totals : as_total<Kind>(sb_no_term(Kind));
    } else {
        return join<Kind>(fold_totals<Kind, 2 * Step, End>(totals, count),
                          fold_totals<Kind, 2 * Step, End>(totals + Step, count - Step));
    }
}

/* Folds the members' partial results, and concludes the sweep. The whole block must call this. */
template <int Number, int Threads, int Brought>
SB_DEVICE void conclude_team(int team, total_of<KIND<Number>> (&own)[2][Brought],
                             row_state &state) {
    constexpr int Kind = KIND<Number>;
    constexpr int COUNT = sb_terms_of(Kind) * Brought;
    __shared__ total_of<Kind> of_members[COUNT][Threads];
    __shared__ __align__(16) total_of<Kind> of_teams[Threads / SB_WARP][COUNT];
    const int leader = threadIdx.x & -team, first = leader + threadIdx.x % SB_WARP;
    const auto each = [&](auto step) {
        SB_UNROLL
        for (int i = 0; i < COUNT; i++) {
            step(own[i / Brought][i % Brought], i);
        }
    };
    const auto fold_warps = [&](int i) {
        auto partial = fold_totals<Kind, SB_WARP, Threads>(of_members[i] + first, team);
        SB_UNROLL
        for (int distance = SB_WARP / 2; distance > 0; distance /= 2) {
            partial = join_lane<Kind>(partial, distance);
        }
        return partial;
    };
    if (team <= SB_WARP) {
        SB_UNROLL
        for (int distance = SB_WARP / 2; distance > 0; distance /= 2) {
            if (distance < team) {
                each([&](auto &partial, int) { partial = join_lane<Kind>(partial, distance); });
            }
        }
    } else {
        each([&](auto &partial, int i) { of_members[i][threadIdx.x] = partial; });
        __syncthreads();
        if constexpr (Brought == 1) {
            each([&](auto &partial, int i) { partial = fold_warps(i); });
        } else { /* So many are worth another barrier, for the warps to share them out. */
#pragma unroll 1
            for (int i = (threadIdx.x - leader) / SB_WARP; i < COUNT; i += team / SB_WARP) {
                const auto total = fold_warps(i);
                if (first == leader) {
                    of_teams[leader / SB_WARP][i] = total;
                }
            }
            __syncthreads();
            each([&](auto &partial, int i) { partial = of_teams[leader / SB_WARP][i]; });
        }
    }
    sb_totals totals = {};
    SB_UNROLL
    for (int i = 0; i < sb_terms_of(Kind); i++) {
        if constexpr (Kind == SB_TWO_COUNTS) {
            totals.counts[i] = own[i][0];
        } else {
            totals.reals[i] = fold_totals<Kind, 1, Brought>(own[i]) + 0;
        }
    }
    conclude(Number, &state, &totals);
}

} // namespace
