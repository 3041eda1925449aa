/* Fast-path rows that lie side by side, as those of a transposed matrix or of an image's channels
 * do. Each lane has a row, so that a warp reads neighbours, and each warp has a part of the
 * columns. There is a pass for the peaks, one for the sums and one to emit. */
#pragma once

#include "share.cuh"
#include "totals.cuh"

namespace {

/* A part is a power of two of shares, so that its sum is a node of the row's tree. */
struct across_part {
    const row_job &job;
    const row_place &row;
    int64_t begin, end; /* in shares */

    template <class Step> __device__ __forceinline__ void each_share(Step step) const {
#pragma unroll 1
        for (int64_t at = begin; at < end; at++) {
            share<LONE_ROW, int64_t> own(job, at % GROUP_THREADS,
                                         at / GROUP_THREADS * GROUP_COLUMNS);
            own.read(job, row, own_stage());
            step(own);
        }
    }

    /* Gives each thread all warps' values for its lane. Every thread of the block must call it. */
    SB_DEVICE void gather(sb_real own, sb_real (&all)[SB_WARPS]) {
        __shared__ sb_real board[SB_THREADS];
        __syncthreads();
        board[threadIdx.x] = own;
        __syncthreads();
        SB_UNROLL
        for (int warp = 0; warp < SB_WARPS; warp++) {
            all[warp] = board[warp * SB_WARP + threadIdx.x % SB_WARP];
        }
    }

    __device__ __forceinline__ row_peaks find_peaks() const {
        row_peaks peaks = no_peaks();
        each_share([&](const auto &own) { own.raise(peaks); });
        for (sb_real &peak : peaks.of) {
            sb_real all[SB_WARPS];
            gather(peak, all);
            for (const sb_real other : all) {
                peak = sb_max(other, peak);
            }
        }
        settle_peaks(row, peaks);
        return peaks;
    }

    __device__ __forceinline__ row_result add_up(const row_peaks &peaks) const {
        sb_real sums[SB_FAST_PATH_SUMS];
        sb_pairwise totals[SB_FAST_PATH_SUMS];
        for (sb_pairwise &total : totals) {
            total.count = 0;
        }
        each_share([&](auto &own) {
            own.template make_terms<FAST_PATH_ROW>(job, row, peaks);
            own.add_terms(row, sums);
            SB_UNROLL
            for (int sum = 0; sum < SB_FAST_PATH_SUMS; sum++) {
                sb_pairwise_add(&totals[sum], sums[sum], true);
            }
        });
        SB_UNROLL
        for (int sum = 0; sum < SB_FAST_PATH_SUMS; sum++) {
            sb_real all[SB_WARPS];
            gather(static_cast<sb_real>(sb_pairwise_total(&totals[sum], true)), all);
            sums[sum] = sb_add_tree<SB_WARPS>(all);
        }
        return finish_row(row, peaks, sums);
    }

    __device__ __forceinline__ void write(const row_peaks &peaks, const row_result &result) const {
        each_share([&](auto &own) {
            own.template make_terms<FAST_PATH_ROW>(job, row, peaks);
            own.make_results(row, result, true);
            own.write(job, row, result, own_stage());
        });
    }
};

__global__ void __launch_bounds__(SB_THREADS, 2)
    across_kernel(const __grid_constant__ row_job job) {
    __shared__ row_place rows[SB_WARP];
    __shared__ sb_real values[SB_WARP];
    const uint64_t first = uint64_t{blockIdx.x} * SB_WARP;
    const unsigned count = min(job.grid.steps - first, uint64_t{SB_WARP});
    const unsigned lane = threadIdx.x % SB_WARP;
    if (threadIdx.x < count) {
        prepare_row(job, first + lane, rows[lane]);
    }
    __syncthreads();
    const row_place row = rows[min(lane, count - 1)];
    const int64_t shares = sb_divide_up(job.columns, GROUP_COLUMNS) * GROUP_THREADS;
    const int64_t each = job.part_columns / THREAD_COLUMNS, begin = threadIdx.x / SB_WARP * each;
    const across_part part{job, row, begin, lane < count ? min(begin + each, shares) : begin};
    const row_peaks peaks = is_backward(job) ? restore_peaks(job, row) : part.find_peaks();
    const row_result result = is_backward(job) ? restore_result(job, row) : part.add_up(peaks);
    if (job.slots.per_column != SB_NO_SLOT) {
        part.write(peaks, result);
    }
    if (threadIdx.x < count) {
        values[lane] = result.value;
        save_row(job, row, peaks, result);
    }
    close_rows(job, blockIdx.x, count, rows, values);
    job.totals.close();
}

/* With fewer rows, too few multiprocessors would have any. With fewer columns, a warp of short.cuh
 * has several rows already. */
bool suits_across(const sb_job *job) {
    constexpr int64_t ENOUGH_ROWS = 1024;
    const sb_axis &line = job->loop->axes[job->loop->rank - 1];
    const auto lies_across = [&](int slot) {
        return line.stride[slot] == sb_type_size(sb_type(job->operands[slot].type));
    };
    const auto suits = [&](int slot) {
        return slot == SB_NO_SLOT || lies_across(slot) ||
               (job->columns % RUN == 0 &&
                sb_moves_in_packs(job, slot, job->operands[slot].last_stride, -1));
    };
    return job->columns > GROUP_COLUMNS && job->loop->count >= ENOUGH_ROWS &&
           line.extent >= GROUP_THREADS && lies_across(SB_SLOT_ARGS) &&
           suits(SB_SLOT_ARGS + INPUTS - 1) && suits(job->rows.per_column) && is_fast_path(job);
}

int launch_across_rows(const sb_job *job, row_job &described) {
    described.part_columns = THREAD_COLUMNS;
    while (described.part_columns * SB_WARPS < job->columns) {
        described.part_columns *= 2;
    }
    described.rows_per_block = SB_WARP;
    described.totals.count = sb_divide_up(job->loop->count, SB_WARP);
    return sb_launch(across_kernel, described.totals.count, job, described);
}

} // namespace
