/* Gumbel-max on long rows whose law must be found first. A top-k cut usually leaves a list of all
 * that it keeps. Otherwise a second pass scores the classes, and adds up their weights for a
 * logprob. */
#pragma once

#include "gumbel_teams.cuh"
#include "long.cuh"

namespace {

/* The row's law, and that of its logprob. They would not fit in registers beside the search. */
__shared__ sb_law kept_law, weighed_law;

/* Of some columns: the best class, and their weight under the logprob's law. */
struct finding {
    sb_candidate best;
    uint64_t weight;
};

SB_DEVICE finding search_list(int team, const sb_draw &draw, int listed) {
    finding own = {sb_no_candidate(), 0};
#pragma unroll 1
    for (int at = threadIdx.x % team; at < listed; at += team) {
        const sb_place place = surveyed.list[at];
        if (is_kept(kept_law, place.value, place.column)) {
            own.weight += kept_weight(kept_law, place.value, place.column);
            own.best = with_class(draw, own.best, place.value, place.column);
        }
    }
    return own;
}

/* The rank of the best score that any thread of the block has seen. */
__shared__ volatile int best_rank;

/* Scores those of a step's columns that can win. In each slot, half a warp has one group, and its
 * lane i bounds the noise for slot i. */
SB_DEVICE void score_step(const sb_draw &draw, const sb_law &law,
                          const sb_real (&values)[PER_THREAD], int first, sb_candidate &best) {
    const int group = (first + threadIdx.x % SB_GROUP * SB_WARP) / SB_GROUP;
    const sb_real noise = sb_noise_bound(sb_word_at(draw.key, SB_GROUP_WORDS, group));
    const auto bound_of = [&](int slot, sb_real value) {
        return sb_rough_score(&draw, law.peak, value,
                              __shfl_sync(SB_ALL_LANES, noise, slot, SB_GROUP));
    };
    const sb_real floor = floor_at(draw, best_rank);
    sb_real highest = floor;
    unsigned open = 0;
    int slot = 0;
    each_slot<PER_THREAD>(PER_THREAD, [&](int i) {
        const sb_real bound = bound_of(i, values[i]);
        if (bound >= floor && values[i] >= law.cut.value) {
            open |= 1U << i;
            slot = bound >= highest ? i : slot;
            highest = max(highest, bound);
        }
    });
    /* The highest bound goes first, since its score is likely to rule out the most. */
    for (; __any_sync(SB_ALL_LANES, open); open &= ~(1U << slot), slot = max(__ffs(open) - 1, 0)) {
        const int column = first + slot * SB_WARP;
        const sb_real value = open ? span.places.values[column] : -SB_INFINITY;
        if (bound_of(slot, value) >= floor_at(draw, best_rank) && is_kept(law, value, column)) {
            best = with_class(draw, best, value, column);
            const int rank = rank_of(sb_rough_score(&draw, law.peak, best.value, best.noise));
            if (rank > best_rank) {
                atomicMax(const_cast<int *>(&best_rank), rank);
            }
        }
    }
}

SB_DEVICE finding search_span(logit_row *row, const sb_draw &draw, bool weighs) {
    finding own = {sb_no_candidate(), 0};
    if (threadIdx.x == 0) {
        best_rank = rank_of(SB_LEAST_NOISE);
    }
    sweep(
        row, (weighs ? weighed_law : kept_law).cut.value,
        [&](const sb_real(&values)[PER_THREAD], int first, int) {
            if (weighs) {
                each_slot<PER_THREAD>(PER_THREAD, [&](int i) {
                    own.weight += kept_weight(weighed_law, values[i], first + i * SB_WARP);
                });
            }
            score_step(draw, kept_law, values, first, own.best);
        },
        [](int) {});
    return own;
}

/* Thread i gets the finding of block i of the group. */
SB_DEVICE finding gather(block_group &blocks, const sb_draw &draw, finding own) {
    __shared__ sb_candidate of_block;
    const finding nothing = {sb_no_candidate(), 0};
    sb_real peak;
    const bool wins = has_best(SB_THREADS, draw, own.best, peak);
    if (wins || (!sb_is_good_peak(peak) && threadIdx.x == 0)) {
        of_block = wins ? own.best : nothing.best;
    }
    const uint64_t weight = team_total(SB_THREADS, own.weight);
    __syncthreads();
    return blocks.exchange(finding{of_block, weight}, nothing);
}

__global__ void __launch_bounds__(SB_THREADS, 4)
    long_kernel(const __grid_constant__ token_job job) {
    logit_row row;
    if (!open_long_row(job, &row) || !filter_long_row(&row)) {
        write_bad_tokens(job, row);
        return;
    }
    if (threadIdx.x == 0) {
        row.law.cut = sb_tight_cut(&row.law);
        kept_law = row.law;
        weighed_law = job.logprob == SB_RAW_LOGPROB ? sb_raw_law(&row.law) : row.law;
    }
    __syncthreads();
    /* Every block of a group has the whole list. Several draws from a list get a warp each. */
    const bool by_list = row.listed && job.logprob != SB_RAW_LOGPROB;
    const int team = by_list && span.draws > 1 ? SB_WARP : SB_THREADS;
    const int draws = by_list && row.blocks.rank > 0 ? 0 : span.draws;
    uint64_t total = 0;
#pragma unroll 1
    for (int at = threadIdx.x / team; at < draws; at += SB_THREADS / team) {
        const auto &[draw, places] =
            start_task(job, at ? places_of(job, span.first_step + at) : span.places, kept_law);
        const bool weighs = job.logprob && total == 0;
        finding own =
            by_list ? search_list(team, draw, row.listed) : search_span(&row, draw, weighs);
        if (!by_list && row.blocks.size > 1) {
            own = gather(row.blocks, draw, own);
        }
        total = weighs ? team_total(team, own.weight) : total;
        sb_real peak;
        if (has_best(team, draw, own.best, peak) && row.blocks.rank == 0) {
            write_token(job, places, kept_law, own.best.column, total);
        }
    }
}

} // namespace
