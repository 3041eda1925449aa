/* CUDA's side of cut_search.h. */
#pragma once

#include "register_cut.cuh"
#include "span.cuh"

namespace {

#define SB_SEARCH SB_DEVICE

/* Thread i has bin i. */
using histogram = sb_amount;
static_assert(SB_BINS == SB_THREADS);

/* Several copies of each bin keep tied values from queueing at one address. Shared memory has no
 * 64-bit addition, so a weight comes in halves. */
constexpr int COPIES = 4;

struct shared_survey {
    unsigned counts[SB_BINS * COPIES], lows[SB_BINS * COPIES], highs[SB_BINS * COPIES];
    unsigned listed, list_start;
    sb_place list[SB_LISTED];

    __device__ __forceinline__ void clear() {
        for (int at = threadIdx.x; at < SB_BINS * COPIES; at += SB_THREADS) {
            counts[at] = lows[at] = highs[at] = 0;
        }
        if (threadIdx.x == 0) {
            listed = 0;
        }
    }

    /* False once the list is full. */
    __device__ __forceinline__ bool append(sb_place place) {
        const unsigned at = atomicAdd(&listed, 1);
        if (at < SB_LISTED) {
            list[at] = place;
        }
        return at < SB_LISTED;
    }

    __device__ __forceinline__ void add_weight(int at, uint64_t weight) {
        const unsigned low = static_cast<unsigned>(weight);
        const unsigned high = (weight >> 32) + (low && atomicAdd(&lows[at], low) > ~low);
        if (high) {
            atomicAdd(&highs[at], high);
        }
    }

    __device__ __forceinline__ sb_amount own_bin() const {
        sb_amount bin = {0, 0};
        for (int copy = 0; copy < COPIES; copy++) {
            const int at = threadIdx.x * COPIES + copy;
            bin.count += counts[at];
            bin.weight += uint64_t{highs[at]} << 32 | lows[at];
        }
        return bin;
    }
};

__shared__ shared_survey surveyed;

SB_DEVICE bounds survey_span(logit_row *row, const sb_window window) {
    const sb_law law = row->law;
    const bool weighs = sb_weighs(&law);
    bounds seen = {window.low, window.high};
    bool fits = true;
    const auto add = [&](sb_real value, int column) {
        const int at = sb_bin_of(&window, value) * COPIES + threadIdx.x % COPIES;
        seen = {max(seen.high, value), min(seen.low, value)};
        fits = fits && surveyed.append({value, column});
        atomicAdd(&surveyed.counts[at], 1);
        if (weighs) {
            surveyed.add_weight(at, sb_weight_of(&law, sb_odds_at(&law, value)));
        }
    };
    __syncthreads();
    surveyed.clear();
    sweep(
        row, window.low,
        [&](const sb_real(&values)[PER_THREAD], int first, int) {
            each_slot<PER_THREAD>(PER_THREAD, [&](int i) {
                if (values[i] <= window.high && values[i] >= window.low) {
                    add(values[i], first + i * SB_WARP);
                }
            });
        },
        [](int) {});
    return seen;
}

SB_DEVICE void post_survey(exchange_buffer &to, sb_amount bin) {
    if (bin.count > 0) {
        atomicAdd(&to.counts[threadIdx.x], bin.count);
        atomicAdd(&to.weights[threadIdx.x], bin.weight);
    }
    if (threadIdx.x == 0) {
        surveyed.list_start = atomicAdd(&to.listed, surveyed.listed);
    }
    __syncthreads();
    const unsigned count = surveyed.list_start + surveyed.listed <= SB_LISTED ? surveyed.listed : 0;
    for (unsigned at = threadIdx.x; at < count; at += SB_THREADS) {
        to.list[surveyed.list_start + at] = surveyed.list[at];
    }
}

SB_DEVICE sb_amount fetch_survey(const exchange_buffer &from) {
    const sb_amount bin = {from.counts[threadIdx.x], from.weights[threadIdx.x]};
    const unsigned count = from.listed <= SB_LISTED ? from.listed : 0;
    for (unsigned at = threadIdx.x; at < count; at += SB_THREADS) {
        surveyed.list[at] = from.list[at];
    }
    return bin;
}

SB_DEVICE sb_amount block_amount(sb_amount own) {
    return {team_total(SB_THREADS, static_cast<unsigned>(own.count)),
            team_total(SB_THREADS, own.weight)};
}

SB_DEVICE sb_census survey(logit_row *row, const sb_window *window, histogram *bin) {
    bounds seen = survey_span(row, *window);
    exchange_buffer &shared = row->blocks.current_buffer();
    *bin = surveyed.own_bin();
    if (row->blocks.size > 1) {
        post_survey(shared, *bin);
    }
    seen = group_bounds(row->blocks, seen);
    if (row->blocks.size > 1) {
        *bin = fetch_survey(shared);
    }
    const sb_amount total = block_amount(*bin);
    /* The last window of a search holds the cut. */
    const bool lists_all = window->high == row->law.peak && total.count <= SB_LISTED;
    row->listed = lists_all ? static_cast<int>(total.count) : 0;
    return {total, seen.high, seen.low};
}

SB_DEVICE int find_bin(const histogram *own, sb_goal goal, sb_amount *ahead) {
    const int bin = find_crossing(sb_measure(*own, goal), goal.need - 1).thread;
    *ahead = block_amount(threadIdx.x < bin ? *own : sb_amount{0, 0});
    return bin;
}

struct listed_columns {
    SB_DEVICE sb_place place(int member, int slot) {
        return surveyed.list[member + slot * SB_THREADS];
    }

    SB_DEVICE int column(int member, int slot) {
        return place(member, slot).column;
    }
};

SB_DEVICE sb_prefix pick_among_many(const sb_law &law, int count, sb_goal goal) {
    constexpr int EACH = SB_LISTED / SB_THREADS;
    const int member = threadIdx.x;
    register_columns<EACH, listed_columns> own = {{}, SB_THREADS, member, EACH};
    each_slot<EACH>(EACH, [&](int i) {
        own.values[i] =
            member + i * SB_THREADS < count ? own.source.place(member, i).value : -SB_INFINITY;
    });
    own.weigh(law);
    const unsigned open = own.within(law.cut);
    const sb_place cut = goal.weighted ? own.pick<true>(open, goal.need, law.cut)
                                       : own.pick<false>(open, goal.need, law.cut);
    return {cut, own.team_weight(own.within(cut))};
}

/* With a thread for each column, comparing all pairs is quickest. */
SB_DEVICE sb_prefix pick_among_few(const sb_law &law, int count, sb_goal goal) {
    __shared__ uint64_t weights[SB_THREADS];
    __shared__ sb_prefix found;
    const sb_place own = surveyed.list[threadIdx.x];
    const uint64_t weight = weights[threadIdx.x] = sb_weight_of(&law, sb_odds_at(&law, own.value));
    __syncthreads();
    if (threadIdx.x < count) {
        unsigned rank = 0;
        uint64_t through = 0;
#pragma unroll 4
        for (int at = 0; at < count; at++) {
            const bool within =
                sb_is_within(own, surveyed.list[at].value, surveyed.list[at].column);
            rank += within;
            through += within ? weights[at] : 0;
        }
        if (goal.weighted ? through - weight < goal.need && goal.need <= through
                          : rank == goal.need) {
            found = {own, through};
        }
    }
    __syncthreads();
    return found;
}

SB_DEVICE sb_prefix pick_listed(logit_row *row, int count, sb_goal goal) {
    return count <= SB_THREADS ? pick_among_few(row->law, count, goal)
                               : pick_among_many(row->law, count, goal);
}

SB_DEVICE int32_t find_tie(logit_row *row, sb_real value, uint64_t skipped) {
    const auto is_tie = [&](sb_real other, int) { return unsigned{other == value}; };
    return locate(add_up(row, value, is_tie), skipped, is_tie);
}

} // namespace
