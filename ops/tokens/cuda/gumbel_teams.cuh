/* What the kernels of Gumbel-max share: how threads score a class, and agree on the best. */
#pragma once

#include "../gumbel.h"
#include "register_cut.cuh"

namespace {

/* A pack of classes has one Philox block between them. */
constexpr int PACK = 4;

SB_DEVICE bool is_kept(const sb_law &law, sb_real value, int column) {
    return sb_is_within(law.cut, value, column) &&
           (!sb_has_min_p(&law) || admits(&law.row, sb_odds_at(&law, value)));
}

/* Maps scores from SB_LEAST_NOISE on to positive integers, in order. */
SB_DEVICE int rank_of(sb_real score) {
    return __float_as_int(static_cast<float>(score) - 2 * SB_LEAST_NOISE);
}

/* No class can win whose score is lower than this, if some class has a score of that rank. */
SB_DEVICE sb_real floor_at(const sb_draw &draw, int rank) {
    return max(__int_as_float(rank) + 2 * SB_LEAST_NOISE - draw.slack, sb_const(SB_LEAST_NOISE));
}

/* What a warp draws, and from where. In registers, the key would bring 20 round keys. */
struct warp_task {
    sb_draw draw;
    row_places places;
};

__shared__ warp_task warp_tasks[SB_WARPS];

SB_DEVICE sb_draw draw_at(const token_job &job, const row_places &places, const sb_law &law) {
    return sb_start_draw(key_of(job, places), places.logical, &law);
}

SB_DEVICE const warp_task &start_task(const token_job &job, const row_places &places,
                                      const sb_law &law) {
    warp_task &task = warp_tasks[threadIdx.x / SB_WARP];
    __syncwarp();
    if (threadIdx.x % SB_WARP == 0) {
        task = {draw_at(job, places, law), places};
    }
    __syncwarp();
    return task;
}

/* The better of `best` and this class. */
__device__ __noinline__ sb_candidate with_class(const sb_draw &draw, sb_candidate best,
                                                sb_real value, int column) {
    return sb_better(&draw, best, sb_candidate_at(draw.key, value, column));
}

/* Of a team's finalists, the one with the best exact score: its column in the thread that has it,
 * and else -1. A thread has a bit in `near` for each of its own, which place_of(bit) gives. */
template <class PlaceOf>
SB_DEVICE int find_winner(int team, const sb_draw &draw, unsigned near, PlaceOf place_of) {
    if (!any_nearby(team, team_total(team, unsigned(__popc(near))) > 1)) {
        return near ? place_of(__ffs(near) - 1).column : -1;
    }
    sb_score best = {-INFINITY, 0};
    int column = SB_LAST_COLUMN;
#pragma unroll 1
    for (; near; near &= near - 1) {
        const sb_place place = place_of(__ffs(near) - 1);
        const sb_score score = sb_exact_score(draw, place.value, place.column);
        if (sb_beats(score, place.column, best, column)) {
            best = score;
            column = place.column;
        }
    }
    bool leads = best.high == team_largest(team, best.high);
    leads &= best.low == team_largest(team, leads ? best.low : -double{INFINITY});
    leads &= column == -team_largest(team, leads ? -column : -SB_LAST_COLUMN);
    return leads && column != SB_LAST_COLUMN ? column : -1;
}

/* Whether this thread has the team's best candidate. None has, unless `peak`, the largest of their
 * values, is finite. */
SB_DEVICE bool has_best(int team, const sb_draw &draw, sb_candidate own, sb_real &peak) {
    peak = team_largest(team, own.value);
    const bool runs = own.column >= 0 && sb_is_good_peak(peak);
    const sb_real score = runs ? sb_rough_score(&draw, peak, own.value, own.noise) : -SB_INFINITY;
    const bool near = score >= team_largest(team, score) - draw.slack;
    return find_winner(team, draw, runs && near, [&](int) {
               return sb_place{own.value, own.column};
           }) >= 0;
}

} // namespace
