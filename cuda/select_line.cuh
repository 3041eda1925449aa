/* A block's span of a long row, and the passes over it. The span is cut into chunks, a warp's work
 * each. A chunk keeps its peak, so that a pass can skip it, and its sum, so that a draw rereads
 * only one. Every thread of the crew must make each pass. */

namespace {

#define SB_SEARCH static __device__ __noinline__

constexpr int WARPS = SB_THREADS / SB_WARP, STEP = HELD * SB_WARP, CHUNKS = SB_THREADS;

__shared__ sb_real chunk_peaks[CHUNKS];
__shared__ uint64_t chunk_sums[CHUNKS];

struct line {
    sb_law law;
    strip values;
    int begin, end, chunks, chunk_length;
    bool backwards; /* passes go to and fro, to start with what the cache still holds */
    crew blocks;

    __device__ __forceinline__ void take_span(int columns) {
        const int steps = (columns - 1) / STEP + 1;
        begin = steps * blocks.rank / blocks.size * STEP;
        end = min(steps * (blocks.rank + 1) / blocks.size * STEP, columns);
        chunk_length = ((end - begin - 1) / (CHUNKS * STEP) + 1) * STEP;
        chunks = (end - begin - 1) / chunk_length + 1;
        backwards = false;
    }
};

/* Reads a thread's columns from `first` on, a warp apart, and returns how many there are. */
SB_DEVICE int load_step(strip values, int first, int end, sb_real (&held)[HELD]) {
    const strip own = values.from(first, SB_WARP);
    const int count = (end - first + SB_WARP - 1) / SB_WARP;
    /* With constants, each load is one instruction. */
    if (count >= HELD && values.type == SB_OWN_TYPE && values.stride == sizeof(sb_real)) {
        load_held({own.data, SB_WARP * sizeof(sb_real), SB_OWN_TYPE}, HELD, HELD, held);
    } else if (count >= HELD && sb_is_half(values.type) && values.stride == 2) {
        load_held({own.data, SB_WARP * 2, values.type}, HELD, HELD, held);
    } else {
        load_held(own, HELD, count, held);
    }
    return count;
}

/* Calls visit(held, first column, count) over the chunks whose peak is not under `low`, and
 * close(chunk) after every chunk. */
template <class Visit, class Close>
SB_DEVICE void sweep(line *row, sb_real low, Visit visit, Close close) {
    const line span = *row;
    row->backwards = !span.backwards;
    __syncthreads();
    for (int turn = threadIdx.x / SB_WARP; turn < span.chunks; turn += WARPS) {
        const int chunk = span.backwards ? span.chunks - 1 - turn : turn;
        const int begin = span.begin + chunk * span.chunk_length;
        const bool skipped = low > -SB_INFINITY && chunk_peaks[chunk] < low;
        const int end = skipped ? begin : min(begin + span.chunk_length, span.end);
#pragma unroll 1
        for (int step = begin; step < end; step += STEP) {
            sb_real held[HELD];
            const int first = step + threadIdx.x % SB_WARP;
            const int count = load_step(span.values, first, end, held);
            visit(held, first, count);
        }
        close(chunk);
    }
    __syncthreads();
}

/* A value that the lanes' peaks reach `wanted` times, for some lanes of the warp. */
SB_DEVICE sb_real reached_by(int wanted, sb_real lane_peak) {
    if (wanted == 0 || wanted > SB_WARP) {
        return -SB_LARGEST;
    }
    int above = 0;
    for (int lane = 0; lane < SB_WARP; lane++) {
        above += __shfl_sync(SB_ALL_LANES, lane_peak, lane) > lane_peak;
    }
    return above < wanted ? sb_max(lane_peak, -SB_LARGEST) : SB_INFINITY;
}

/* The row's peak, and the `low` of sb_find_cut: each warp vouches for its part of the count. */
SB_DEVICE bounds find_peak(line *row) {
    sb_real in_chunk = -SB_INFINITY, in_lane = -SB_INFINITY;
    sweep(
        row, -SB_INFINITY,
        [&](const sb_real(&held)[HELD], int, int) {
            in_chunk = max(in_chunk, peak_of(held, HELD));
        },
        [&](int chunk) {
            const sb_real peak = team_largest(SB_WARP, in_chunk);
            if (threadIdx.x % SB_WARP == 0) {
                chunk_peaks[chunk] = peak;
            }
            in_lane = max(in_lane, in_chunk);
            in_chunk = -SB_INFINITY;
        });
    const int warps = row->blocks.size * WARPS;
    const sb_real low = reached_by((row->law.count + warps - 1) / warps, in_lane);
    return crew_bounds(row->blocks, {in_lane, low});
}

/* Sums over the spans before this block's, over that one, and over the row. */
struct span_sums {
    uint64_t before, own, total;
};

/* Adds up measure(value, column), which is 0 under `low`. */
template <class Measure> SB_DEVICE span_sums add_up(line *row, sb_real low, Measure measure) {
    uint64_t in_chunk = 0;
    sweep(
        row, low,
        [&](const sb_real(&held)[HELD], int first, int) {
            each_slot<HELD>(HELD,
                            [&](int i) { in_chunk += measure(held[i], first + i * SB_WARP); });
        },
        [&](int chunk) {
            const uint64_t sum =
                __any_sync(SB_ALL_LANES, in_chunk != 0) ? team_total(SB_WARP, in_chunk) : 0;
            if (threadIdx.x % SB_WARP == 0) {
                chunk_sums[chunk] = sum;
            }
            in_chunk = 0;
        });
    const uint64_t own =
        team_total(SB_THREADS, threadIdx.x < row->chunks ? chunk_sums[threadIdx.x] : 0);
    if (row->blocks.size == 1) {
        return {0, own, own};
    }
    const uint64_t other = row->blocks.meet(own, uint64_t{0});
    uint64_t sums[] = {threadIdx.x < row->blocks.rank ? other : 0, other};
    sb_team_sum(SB_THREADS, sums);
    return {sums[0], own, sums[1]};
}

SB_SEARCH span_sums add_up_kept(line *row) {
    const sb_law law = row->law;
    return add_up(row, law.cut.value,
                  [&](sb_real value, int column) { return kept_weight(law, value, column); });
}

/* The first thread at which the running sum of `own` passes `target`, and what is left of that. */
struct crossing {
    int thread;
    uint64_t rest;
};

SB_SEARCH crossing find_crossing(uint64_t own, uint64_t target) {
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
 * the crew it is -1 or SB_LAST_COLUMN, which lies on the same side of their spans. */
template <class Measure>
SB_DEVICE int locate(const line *row, span_sums sums, uint64_t target, Measure measure) {
    if (target - sums.before >= sums.own) {
        return target < sums.before ? -1 : SB_LAST_COLUMN;
    }
    const strip values = row->values;
    crossing at = find_crossing(threadIdx.x < row->chunks ? chunk_sums[threadIdx.x] : 0,
                                target - sums.before);
    int begin = row->begin + at.thread * row->chunk_length;
    int end = min(begin + row->chunk_length, row->end);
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
