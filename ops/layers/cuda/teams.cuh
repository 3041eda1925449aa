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
    __shared__ total_of<Kind> of_members[2 * Brought][Threads];
    const auto each = [&](auto step) {
        SB_UNROLL
        for (int i = 0; i < sb_terms_of(Kind) * Brought; i++) {
            step(own[i / Brought][i % Brought], of_members[i]);
        }
    };
    if (team > SB_WARP) {
        each([&](auto &partial, auto *all) { all[threadIdx.x] = partial; });
        __syncthreads();
        const int first = (threadIdx.x & -team) + threadIdx.x % SB_WARP;
        each([&](auto &partial, auto *all) {
            partial = fold_totals<Kind, SB_WARP, Threads>(all + first, team);
        });
    }
    SB_UNROLL
    for (int distance = SB_WARP / 2; distance > 0; distance /= 2) {
        if (distance < team) {
            each([&](auto &partial, auto *) {
                partial = join<Kind>(partial, __shfl_xor_sync(SB_ALL_LANES, partial, distance));
            });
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
