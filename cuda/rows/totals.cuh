/* Sums across rows. */
#pragma once

#include "job.cuh"

namespace {

/* Every thread of the block must call these two. */
SB_DEVICE void add_block(const row_job &job, unsigned block, double (&terms)[SB_TOTALS]) {
    sb_team_sum(SB_THREADS, terms);
    if (threadIdx.x == 0) {
        job.totals.leave(block, terms);
    }
}

SB_DEVICE void close_rows(const row_job &job, unsigned block, unsigned count, const row_place *rows,
                          const sb_real *values) {
    const uint64_t index = uint64_t{block} * job.rows_per_block + threadIdx.x;
    const unsigned own = threadIdx.x;
    sb_tally bad;
    double terms[SB_TOTALS] = {};
    if (own < count) {
        close_row(job, index, rows[own], values[own], bad, terms);
    }
    sb_report(job.status, bad);
    if (job.totals.are_wanted()) {
        add_block(job, block, terms);
    }
}

__global__ void __launch_bounds__(SB_THREADS) weights_kernel(const __grid_constant__ row_job job) {
    const uint64_t index = sb_thread_number();
    double terms[SB_TOTALS] = {};
    if (index < job.grid.steps) {
        int64_t offsets[SLOTS];
        row_place row;
        job.grid.locate(index, offsets);
        read_weight(job, offsets, row);
        terms[SB_SHARES] = share_of(job, row);
    }
    add_block(job, blockIdx.x, terms);
    job.totals.close();
}

/* A thread for each row, where there is nothing to do for its columns. */
__global__ void __launch_bounds__(SB_THREADS) labels_kernel(const __grid_constant__ row_job job) {
    if constexpr (READS_ONLY_LABELS) {
        const uint64_t index = sb_thread_number();
        sb_tally bad;
        double terms[SB_TOTALS] = {};
        if (index < job.grid.steps) {
            const sb_real no_sums[SUMS] = {};
            row_place row;
            prepare_row(job, index, row);
            const row_result result = finish_row(row, no_peaks(), no_sums);
            save_row(job, row, no_peaks(), result);
            close_row(job, index, row, result.value, bad, terms);
        }
        sb_report(job.status, bad);
        if (job.totals.are_wanted()) {
            add_block(job, blockIdx.x, terms);
        }
        job.totals.close();
    }
}

int launch_labels(const sb_job *job, row_job &described) {
    described.totals.count = sb_divide_up(job->loop->count, SB_THREADS);
    return sb_launch(labels_kernel, described.totals.count, job, described);
}

} // namespace
