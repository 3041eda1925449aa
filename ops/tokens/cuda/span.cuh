/* The passes of one block over its span, which is its range of a long row. Each warp takes a chunk
 * of the span at a time. A chunk's maximum is kept so that later passes can skip it, and its sum so
 * that a draw reads only one chunk again. All threads of the block group make each pass. */
#pragma once

#include "block_group.cuh"

namespace {

constexpr int STEP = PER_THREAD * SB_WARP, CHUNKS = SB_THREADS;

__shared__ sb_real chunk_peaks[CHUNKS];
__shared__ uint64_t chunk_sums[CHUNKS];

/* What the block's threads share, and would otherwise each keep in registers. */
struct shared_span {
    row_places places;
    int64_t first_step; /* of the draws that the block makes from the row */
    int draws;
    int begin, end, chunks, chunk_length;

    __device__ __forceinline__ void take(int columns, const block_group &blocks) {
        const int steps = (columns - 1) / STEP + 1;
        begin = steps * blocks.rank / blocks.size * STEP;
        end = min(steps * (blocks.rank + 1) / blocks.size * STEP, columns);
        chunk_length = ((end - begin - 1) / (CHUNKS * STEP) + 1) * STEP;
        chunks = (end - begin - 1) / chunk_length + 1;
    }
};

__shared__ shared_span span;

struct logit_row {
    sb_law law;
    block_group blocks;
    int listed;     /* the length of a list in shared memory that holds all kept columns, or 0 */
    bool backwards; /* passes go to and fro, to start with what the cache still holds */
};

/* Calls visit(values, first column, count) over the chunks whose peak is not under `low`, and
 * close(chunk) after every chunk. */
template <class Visit, class Close>
SB_DEVICE void sweep(logit_row *row, sb_real low, Visit visit, Close close) {
    row->backwards = !row->backwards;
    __syncthreads();
    for (int turn = threadIdx.x / SB_WARP; turn < span.chunks; turn += SB_WARPS) {
        const int chunk = row->backwards ? span.chunks - 1 - turn : turn;
        const int begin = span.begin + chunk * span.chunk_length;
        const bool skipped = low > -SB_INFINITY && chunk_peaks[chunk] < low;
        const int end = skipped ? begin : min(begin + span.chunk_length, span.end);
#pragma unroll 1
        for (int step = begin; step < end; step += STEP) {
            sb_real values[PER_THREAD];
            const int first = step + threadIdx.x % SB_WARP;
            const int count = (end - first + SB_WARP - 1) / SB_WARP;
            const strip columns = span.places.values.from(first, SB_WARP);
            if (end - step < STEP ||
                !load_spaced<SB_WARP>(columns, PER_THREAD, PER_THREAD, values)) {
                load_values(columns, PER_THREAD, count, values);
            }
            visit(values, first, count);
        }
        close(chunk);
    }
    __syncthreads();
}

/* The minimum of this over the block is the `wanted`-th largest of the threads' maxima. */
SB_DEVICE sb_real vouch_for(int wanted, sb_real own_peak) {
    __shared__ __align__(16) sb_real peaks[SB_THREADS];
    if (wanted == 0 || wanted > SB_THREADS) {
        return -SB_LARGEST;
    }
    peaks[threadIdx.x] = own_peak;
    __syncthreads();
    sb_real above = 0;
#pragma unroll 16
    for (int thread = 0; thread < SB_THREADS; thread++) {
        above += peaks[thread] > own_peak ? sb_const(1) : 0;
    }
    return above < wanted ? sb_max(own_peak, -SB_LARGEST) : SB_INFINITY;
}

/* Finds the row's maximum, and the `low` of sb_find_cut. Each block gives a bound for its share of
 * top_k. In a large group only the better half counts, since the worst block's bound is loose. */
SB_DEVICE bounds find_peak(logit_row *row) {
    sb_real in_chunk = -SB_INFINITY, in_lane = -SB_INFINITY;
    sweep(
        row, -SB_INFINITY,
        [&](const sb_real(&values)[PER_THREAD], int, int) {
            in_chunk = max(in_chunk, peak_of(values, PER_THREAD));
        },
        [&](int chunk) {
            const sb_real peak = team_largest(SB_WARP, in_chunk);
            if (threadIdx.x % SB_WARP == 0) {
                chunk_peaks[chunk] = peak;
            }
            in_lane = max(in_lane, in_chunk);
            in_chunk = -SB_INFINITY;
        });
    const int count = row->law.count, blocks = row->blocks.size;
    const int vouchers = blocks >= 8 && count > 0 && count <= SB_LISTED ? blocks / 2 : blocks;
    const bounds own =
        block_bounds({in_lane, vouch_for((count + vouchers - 1) / vouchers, in_lane)});
    if (blocks == 1) {
        return own;
    }
    const bool all_vouch = vouchers == blocks;
    const bounds other = row->blocks.exchange(own, {own.high, all_vouch ? own.low : -SB_INFINITY});
    return block_bounds({other.high, all_vouch ? other.low : vouch_for(vouchers, other.low)});
}

/* Sums over the spans before this block's, over that one, and over the row. */
struct span_sums {
    uint64_t before, own, total;
};

/* Adds up measure(value, column), which is 0 under `low`. */
template <class Measure> SB_DEVICE span_sums add_up(logit_row *row, sb_real low, Measure measure) {
    uint64_t in_chunk = 0;
    sweep(
        row, low,
        [&](const sb_real(&values)[PER_THREAD], int first, int) {
            each_slot<PER_THREAD>(
                PER_THREAD, [&](int i) { in_chunk += measure(values[i], first + i * SB_WARP); });
        },
        [&](int chunk) {
            const uint64_t sum = team_total(SB_WARP, in_chunk);
            if (threadIdx.x % SB_WARP == 0) {
                chunk_sums[chunk] = sum;
            }
            in_chunk = 0;
        });
    const uint64_t own =
        team_total(SB_THREADS, threadIdx.x < span.chunks ? chunk_sums[threadIdx.x] : 0);
    if (row->blocks.size == 1) {
        return {0, own, own};
    }
    const uint64_t other = row->blocks.exchange(own, uint64_t{0});
    return {team_total(SB_THREADS, threadIdx.x < row->blocks.rank ? other : 0), own,
            team_total(SB_THREADS, other)};
}

/* The weight of the row's law, or if `raw`, that of its plain softmax. */
SB_DEVICE span_sums add_up_law(logit_row *row, bool raw) {
    const sb_law law = raw ? sb_raw_law(&row->law) : row->law;
    return add_up(row, law.cut.value,
                  [&](sb_real value, int column) { return kept_weight(law, value, column); });
}

/* The first thread at which the running sum of `own` passes `target`, and what is left of that. */
struct crossing {
    int thread;
    uint64_t rest;
};

SB_DEVICE crossing find_crossing(uint64_t own, uint64_t target) {
    __shared__ crossing found;
    uint64_t total;
    const uint64_t before = sb_block_scan(own, total);
    /* The last thread answers if no sum passes, as when the host changes the row meanwhile. */
    if (before <= target && (target - before < own || threadIdx.x == SB_THREADS - 1)) {
        found = {static_cast<int>(threadIdx.x), target - before};
    }
    __syncthreads();
    return found;
}

/* After add_up: the first column at which the running sum passes `target`. In the other blocks of
 * the block group it is -1 or SB_LAST_COLUMN, which lies on the same side of their spans. */
template <class Measure> SB_DEVICE int locate(span_sums sums, uint64_t target, Measure measure) {
    if (target - sums.before >= sums.own) {
        return target < sums.before ? -1 : SB_LAST_COLUMN;
    }
    const strip values = span.places.values;
    crossing at = find_crossing(threadIdx.x < span.chunks ? chunk_sums[threadIdx.x] : 0,
                                target - sums.before);
    int begin = span.begin + at.thread * span.chunk_length;
    int end = min(begin + span.chunk_length, span.end);
    while (end - begin > 1) {
        const int each = (end - begin - 1) / SB_THREADS + 1, first = begin + threadIdx.x * each;
        uint64_t own = 0;
#pragma unroll 1
        for (int column = first; column < min(first + each, end); column++) {
            own += measure(values[column], column);
        }
        at = find_crossing(own, at.rest);
        begin = min(begin + at.thread * each, end - 1);
        end = min(begin + each, end);
    }
    return begin;
}

} // namespace
