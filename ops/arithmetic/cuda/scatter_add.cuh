/* scatter_add on CUDA. A stable radix sort brings each row's items together. Then a thread adds up
 * one pack of columns of a run, or of a row. The kernel defines RUN and describe(). */
#pragma once

#include "../indexed.h"
#include "cuda/floats.cuh"
#include "cuda/scan.cuh"

namespace {

constexpr int PACK = SB_BY_WIDTH(4, 1);
constexpr int DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS;

struct sort_entry {
    uint32_t row, draw;
};

struct scatter_job {
    sb_indexed all;
    sort_entry *entries, *spare;
    int shift; /* of the digit to sort by; at 0 the entries come from the indices */
    int span;  /* the entries that a warp sorts */
    uint64_t spans, row_threads;
    uint32_t *places; /* [DIGITS, spans]: first how many entries, then where they go */
    uint32_t *starts; /* [rows + 1], among the sorted entries */
    sb_real *of_runs; /* [draws / RUN, columns], of whole runs, by where they start */
};

/* Counts the digits in each span, or moves the entries to their places in `spare`. */
template <bool Moves>
__global__ void __launch_bounds__(SB_THREADS) sort_kernel(const __grid_constant__ scatter_job job) {
    __shared__ uint32_t of_warps[SB_WARPS][DIGITS];
    const uint64_t span = sb_thread_number() / SB_WARP;
    const int lane = threadIdx.x % SB_WARP;
    uint32_t *next = of_warps[threadIdx.x / SB_WARP];
    if (span >= job.spans) {
        return;
    }
    for (int digit = lane; digit < DIGITS; digit += SB_WARP) {
        next[digit] = Moves ? job.places[digit * job.spans + span] : 0;
    }
#pragma unroll 1
    for (int own = lane; own < job.span; own += SB_WARP) {
        const int64_t at = static_cast<int64_t>(span) * job.span + own;
        const bool exists = at < job.all.draws.count;
        sort_entry entry = {0, static_cast<uint32_t>(at)};
        if (exists && job.shift > 0) {
            entry = job.entries[at];
        } else if (exists) {
            entry.row = sb_row_at(&job.all, sb_offsets_of(&job.all.draws, at).to);
        }
        const int digit = exists ? (entry.row >> job.shift) % DIGITS : DIGITS;
        const unsigned peers = __match_any_sync(SB_ALL_LANES, digit);
        __syncwarp();
        const uint32_t place = exists ? next[digit] + __popc(peers & ((1U << lane) - 1)) : 0;
        __syncwarp();
        if (exists && peers >> lane == 1) {
            next[digit] = place + 1;
        }
        if (Moves && exists) {
            job.spare[place] = entry;
        }
    }
    __syncwarp();
    for (int digit = lane; !Moves && digit < DIGITS; digit += SB_WARP) {
        job.places[digit * job.spans + span] = next[digit];
    }
}

struct place_scan {
    using Value = uint32_t;
    uint32_t *places;

    __device__ Value term(uint64_t item) const {
        return places[item];
    }
    __device__ void emit(uint64_t item, Value before, Value) const {
        places[item] = before;
    }
};

__global__ void __launch_bounds__(SB_THREADS)
    start_kernel(const __grid_constant__ scatter_job job) {
    const uint64_t row = sb_thread_number();
    if (row <= static_cast<uint64_t>(job.all.rows)) {
        uint32_t low = 0, high = static_cast<uint32_t>(job.all.draws.count);
        while (low < high) {
            const uint32_t middle = low + (high - low) / 2;
            const bool is_before = job.entries[middle].row < row;
            low = is_before ? middle + 1 : low;
            high = is_before ? high : middle;
        }
        job.starts[row] = low;
    }
}

__device__ __noinline__ int64_t item_offset(const sb_space &draws, int64_t draw) {
    return sb_offsets_of(&draws, draw).from;
}

/* A pack of columns of the items of the sorted entries [begin, end). */
template <int Pack>
SB_DEVICE void add_items(const scatter_job &job, int64_t column, uint32_t begin, uint32_t end,
                         sb_real (&sums)[Pack]) {
    const char *from = job.all.items + sb_offsets_of(&job.all.columns, column).from;
    const sb_space &draws = job.all.draws;
#pragma unroll 1
    for (uint32_t left = end - begin, count; left > 0; left -= count, begin += count) {
        constexpr uint32_t BATCH = 8; /* whose loads are in flight together */
        int64_t offsets[BATCH];
        sb_real terms[BATCH * Pack];
        count = min(left, BATCH);
        SB_UNROLL
        for (uint32_t i = 0; i < BATCH; i++) {
            offsets[i] = job.entries[begin + min(i, count - 1)].draw;
        }
        SB_UNROLL
        for (int64_t &offset : offsets) {
            offset = draws.rank == 1 ? offset * draws.strides[0].from : item_offset(draws, offset);
        }
        const auto next = [&, i = 0]() mutable { return from + offsets[i++]; };
        sb_load_floats<Pack>(job.all.item_type, count, next, terms);
        SB_UNROLL
        for (int i = 0; i < BATCH * Pack; i++) {
            sums[i % Pack] += terms[i];
        }
    }
}

/* A whole run that starts among the entries [RUN i, RUN i + RUN) holds the last of those. */
template <int Pack>
__global__ void __launch_bounds__(SB_THREADS) run_kernel(const __grid_constant__ scatter_job job) {
    const uint64_t columns = job.all.columns.count, own = sb_thread_number() * Pack;
    const uint64_t last = own / columns * RUN + RUN - 1;
    if (last >= static_cast<uint64_t>(job.all.draws.count) ||
        job.entries[last].row >= job.all.rows) {
        return;
    }
    const uint32_t *starts = job.starts + job.entries[last].row;
    const uint32_t begin = last - (last - starts[0]) % RUN;
    if (starts[1] - begin >= RUN) {
        sb_real sums[Pack] = {};
        add_items(job, own % columns, begin, begin + RUN, sums);
        memcpy(job.of_runs + own, sums, sizeof sums);
    }
}

template <int Pack>
__global__ void __launch_bounds__(SB_THREADS) row_kernel(const __grid_constant__ scatter_job job) {
    const uint64_t columns = job.all.columns.count, row = sb_thread_number() / job.row_threads;
    if (row >= static_cast<uint64_t>(job.all.rows)) {
        return;
    }
    const uint32_t first = job.starts[row], end = job.starts[row + 1];
    char *to = job.all.table + static_cast<int64_t>(row) * job.all.row_stride;
#pragma unroll 1
    for (uint64_t column = (sb_thread_number() - row * job.row_threads) * Pack; column < columns;
         column += job.row_threads * Pack) {
        sb_real sums[Pack] = {}, rests[Pack] = {};
        if (first < end) {
            uint32_t begin = first;
#pragma unroll 4
            for (; end - begin >= RUN; begin += RUN) {
                SB_UNROLL
                for (int i = 0; i < Pack; i++) {
                    sums[i] += job.of_runs[begin / RUN * columns + column + i];
                }
            }
            add_items(job, column, begin, end, rests);
        }
        SB_UNROLL
        for (int i = 0; i < Pack; i++) {
            sums[i] += rests[i];
        }
        const auto place = [&] { return to + sb_offsets_of(&job.all.columns, column).to; };
        sb_store_floats<Pack>(job.all.table_type, 1, place, sums);
    }
}

/* Returns the workspace's size. The scan's own part comes first. */
size_t lay_out(const sb_job *job, scatter_job &work) {
    describe(job, &work.all);
    const uint64_t draws = work.all.draws.count;
    size_t used = SB_SCAN_WORKSPACE<uint32_t>;
    const auto reserve = [&](auto *&array, uint64_t count) {
        array =
            reinterpret_cast<decltype(+array)>(reinterpret_cast<uintptr_t>(job->workspace) + used);
        used += sb_divide_up(count * sizeof *array, 8) * 8;
    };
    work.span = draws <= 1 << 17 ? 128 : 512; /* a warp takes its rounds one after the other */
    work.spans = sb_divide_up(draws, work.span);
    reserve(work.entries, draws);
    reserve(work.spare, draws);
    reserve(work.places, DIGITS * work.spans);
    reserve(work.starts, work.all.rows + 1);
    reserve(work.of_runs, draws / RUN * work.all.columns.count);
    return used;
}

size_t workspace_size(const sb_job *job) {
    scatter_job work;
    return lay_out(job, work);
}

/* Whether a tensor's last axis is the columns', and lies in aligned packs. */
bool has_packs(const sb_job *job, int slot) {
    const sb_inner &axes = job->inner[slot];
    const int last = axes.rank - 1;
    uint64_t starts = reinterpret_cast<uintptr_t>(job->operands[slot].data);
    for (int axis = 0; axis < last; axis++) {
        starts |= axes.strides[axis];
    }
    return last > 0 && axes.extents[last] % PACK == 0 &&
           sb_lies_in_packs(job->operands[slot].type, axes.strides[last], starts, PACK);
}

int launch(const sb_job *job) {
    scatter_job work;
    lay_out(job, work);
    const uint64_t rows = work.all.rows;
    const bool packed = has_packs(job, SB_SLOT_OUTPUT) && has_packs(job, SB_SLOT_ARGS + X);
    const uint64_t packs = work.all.columns.count / (packed ? PACK : 1);
    const auto launch_for = [&](void (*kernel)(scatter_job), uint64_t threads) {
        return sb_launch(kernel, sb_divide_up(threads, SB_THREADS), job, work);
    };
    if (rows > UINT32_MAX || work.all.draws.count > UINT32_MAX) {
        return SB_CUDA_REFUSED;
    }
    int error = cudaSuccess;
    for (work.shift = 0; !error && rows >> work.shift > 0; work.shift += DIGIT_BITS) {
        error = launch_for(sort_kernel<false>, work.spans * SB_WARP);
        error = error ? error
                      : sb_scan(job, place_scan{work.places}, DIGITS * work.spans, job->workspace);
        error = error ? error : launch_for(sort_kernel<true>, work.spans * SB_WARP);
        sort_entry *sorted = work.spare;
        work.spare = work.entries;
        work.entries = sorted;
    }
    if (error || rows == 0) {
        return error;
    }
    /* Where most rows get no item, a thread writes several of their zeros. */
    const bool is_sparse = rows > 2 * static_cast<uint64_t>(work.all.draws.count);
    work.row_threads = is_sparse ? min(packs, sb_divide_up(packs, 8 * SB_WARP) * SB_WARP) : packs;
    error = launch_for(start_kernel, rows + 1);
    error = error ? error
                  : launch_for(packed ? run_kernel<PACK> : run_kernel<1>,
                               work.all.draws.count / RUN * packs);
    return error ? error
                 : launch_for(packed ? row_kernel<PACK> : row_kernel<1>, rows * work.row_threads);
}

} // namespace
