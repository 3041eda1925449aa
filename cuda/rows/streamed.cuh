/* Rows of any length: a pass for the peaks, one for the sums and one to emit. Where rows are few,
 * each is cut into parts of one block each, and every pass is a launch of its own. A backward op
 * takes only the last pass. */
#pragma once

#include "share.cuh"
#include "totals.cuh"

namespace {

enum { FIND_PEAKS, FIND_SUMS, EMIT };

/* Two to a thread. */
constexpr int MOST_PARTS = 2 * SB_THREADS;

/* The peaks of `count` parts lie in board[input * pitch + part]. */
SB_DEVICE row_peaks gather_peaks(const row_place &row, const sb_real *board, int pitch, int count) {
    row_peaks peaks = no_peaks();
#pragma unroll 1
    for (int part = threadIdx.x % SB_WARP; part < count; part += SB_WARP) {
        SB_UNROLL
        for (int input = 0; input < PEAKS; input++) {
            peaks.of[input] = sb_max(board[input * pitch + part], peaks.of[input]);
        }
    }
    join_peaks(SB_WARP, peaks);
    settle_peaks(row, peaks);
    return peaks;
}

/* Likewise their sums. Every thread of the block must call this. */
SB_DEVICE row_result gather_sums(const row_place &row, const row_peaks &peaks, const sb_real *board,
                                 int count) {
    sb_real sums[SUMS];
    const int part = 2 * threadIdx.x;
    SB_UNROLL
    for (int sum = 0; sum < SUMS; sum++) {
        const sb_real *pair = board + sum * count + part;
        sums[sum] = (part < count ? pair[0] : 0) + (part + 1 < count ? pair[1] : 0);
    }
    sb_team_sum(SB_THREADS, sums);
    return finish_row(row, peaks, sums);
}

/* What passes from launch to launch for each row: its place, then a board of peaks and sums. The
 * place is made only once, since an output in place destroys what it is made from. */
SB_INLINE size_t notes_size(int parts) {
    return sizeof(row_place) + sb_divide_up((PEAKS + SUMS) * parts * sizeof(sb_real), 8) * 8;
}

struct streamed_part {
    const row_job &job;
    const row_place &row;
    row_peaks peaks;
    row_result result;

    /* One loop serves all steps, so that the kernel holds one copy of its code. */
    __device__ __forceinline__ void take(int step, int64_t begin, int64_t end,
                                         sb_pairwise *totals) {
#pragma unroll 1
        for (int64_t column = begin; column < end; column += BLOCK_COLUMNS) {
            share<LONG_ROW, int64_t> own(job, threadIdx.x, column);
            if (column + BLOCK_COLUMNS < end) {
                prefetch_row(job, row.inputs,
                             column + BLOCK_COLUMNS + threadIdx.x * THREAD_COLUMNS);
            }
            own.read(job, row, own_stage());
            if (step == FIND_PEAKS) {
                own.raise(peaks);
                continue;
            }
            if ((SB_BITS == 32 ? !SB_ROW_BINS : SB_ROW_OFTEN_LONG) && row.fast_path) {
                own.make_terms<FAST_PATH_ROW>(job, row, peaks);
            } else {
                own.make_terms<ANY_ROW>(job, row, peaks);
            }
            if (step == EMIT) {
                own.make_results(row, result, false);
                own.write(job, row, result, own_stage());
                continue;
            }
            sb_real sums[SUMS];
            own.add_terms(row, sums);
            sb_team_sum(SB_THREADS, sums);
            if (threadIdx.x < SUMS) {
                sb_pairwise_add(&totals[threadIdx.x], of_thread(sums), true);
            }
        }
    }

    template <int Count> SB_DEVICE sb_real of_thread(const sb_real (&values)[Count]) {
        sb_real own = values[0];
        SB_UNROLL
        for (int i = 1; i < Count; i++) {
            own = threadIdx.x == i ? values[i] : own;
        }
        return own;
    }
};

__global__ void __launch_bounds__(SB_THREADS, SB_BITS == 64 ? 1 : 2)
    streamed_kernel(const __grid_constant__ row_job job) {
    __shared__ row_place row;
    __shared__ sb_real own_board[PEAKS + SUMS], value;
    __shared__ sb_pairwise totals[SUMS];
    const int parts = job.parts, index = blockIdx.x / parts, part = blockIdx.x % parts;
    row_place *noted = reinterpret_cast<row_place *>(job.notes + index * notes_size(parts));
    sb_real *peak_board = parts > 1 ? reinterpret_cast<sb_real *>(noted + 1) : own_board;
    sb_real *sum_board = peak_board + PEAKS * parts;
    if (threadIdx.x == 0 && (job.first_step == FIND_PEAKS || is_backward(job))) {
        prepare_row(job, index, row);
        if (parts > 1 && part == 0 && !is_backward(job)) {
            *noted = row;
        }
    } else if (threadIdx.x == 0) {
        row = *noted;
    }
    if (threadIdx.x < SUMS) {
        totals[threadIdx.x].count = 0;
    }
    streamed_part own{job, row, no_peaks()};
    const int64_t begin = part * job.part_columns, end = min(begin + job.part_columns, job.columns);
#pragma unroll 1
    for (int step = job.first_step; step <= job.last_step; step++) {
        __syncthreads();
        if (is_backward(job)) {
            own.peaks = restore_peaks(job, row);
            own.result = restore_result(job, row);
        } else if (step != FIND_PEAKS) {
            own.peaks = gather_peaks(row, peak_board, parts, parts);
        }
        if (step == EMIT && !is_backward(job)) {
            own.result = gather_sums(row, own.peaks, sum_board, parts);
        }
        if (step == FIND_PEAKS ? PEAKS > 0
                               : step == FIND_SUMS || job.slots.per_column != SB_NO_SLOT) {
            own.take(step, begin, end, totals);
        }
        if (step == FIND_PEAKS) {
            join_peaks(SB_THREADS, own.peaks);
            if (threadIdx.x + 1 <= PEAKS) {
                peak_board[threadIdx.x * parts + part] = own.of_thread(own.peaks.of);
            }
        } else if (step == FIND_SUMS && threadIdx.x < SUMS) {
            sum_board[threadIdx.x * parts + part] = sb_pairwise_total(&totals[threadIdx.x], true);
        }
    }
    if (job.last_step == EMIT && part == 0) {
        if (threadIdx.x == 0) {
            value = own.result.value;
            save_row(job, row, own.peaks, own.result);
        }
        close_rows(job, index, 1, &row, &value);
    }
    if (job.last_step == EMIT) {
        job.totals.close();
    }
}

/* A power of two, so that a part's sum is a node of the row's tree. */
int64_t part_columns_for(const sb_job *job) {
    constexpr int64_t ENOUGH_BLOCKS = 1024;
    const int64_t rows = job->loop->count;
    const uint64_t most = rows > ENOUGH_BLOCKS / 4 ? 1
                          : rows > 2               ? ENOUGH_BLOCKS / rows
                                                   : MOST_PARTS;
    int64_t columns = BLOCK_COLUMNS;
    while (sb_divide_up(job->columns, columns) > most) {
        columns *= 2;
    }
    return columns;
}

size_t streamed_notes_size(const sb_job *job) {
    const int parts = static_cast<int>(sb_divide_up(job->columns, part_columns_for(job)));
    return parts > 1 && !sb_is_backward(job) ? job->loop->count * notes_size(parts) : 0;
}

int launch_streamed_rows(const sb_job *job, row_job &described) {
    described.part_columns = part_columns_for(job);
    described.parts = static_cast<int>(sb_divide_up(job->columns, described.part_columns));
    described.rows_per_block = 1;
    described.totals.count = job->loop->count;
    int error = cudaSuccess;
    for (int step = described.backward ? EMIT : FIND_PEAKS; step <= EMIT && !error;
         step = described.last_step + 1) {
        described.first_step = step;
        described.last_step = described.parts > 1 ? step : EMIT;
        error = sb_launch(streamed_kernel, job->loop->count * described.parts, job, described);
    }
    return error;
}

} // namespace
