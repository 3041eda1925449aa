/* Sums across rows: each block leaves its own in the workspace, and one more block adds those. */
#pragma once

#include "cuda/pairwise.cuh"

namespace {

SB_DEVICE void write_total(const row_job &job, double total) {
    if (job.sums_weights) {
        *job.summed_denominator = total;
    } else {
        sb_write_scalar(&job.grid.operands[PER_ROW], 0,
                        sb_reduced_loss(total, denominator_of(job)));
    }
}

SB_DEVICE void leave_sum(const row_job &job, uint64_t block, double sum) {
    if (job.block_count == 1) {
        write_total(job, sum);
    } else {
        job.block_sums[block] = sum;
    }
}

/* Every thread of the block must call these two. */
SB_DEVICE void add_block(const row_job &job, unsigned block, double term) {
    const double sum = sb_block_sum(term);
    if (threadIdx.x == 0) {
        leave_sum(job, block, sum);
    }
}

SB_DEVICE void close_rows(const row_job &job, unsigned block, unsigned count, const row_place *rows,
                          const sb_real *values) {
    const uint64_t index = uint64_t{block} * job.rows_per_block + threadIdx.x;
    const unsigned own = threadIdx.x;
    sb_tally bad;
    const double term = own < count ? close_row(job, index, rows[own], values[own], bad) : 0;
    sb_report(job.status, bad);
    if (job.reduction != SB_REDUCE_NONE) {
        add_block(job, block, term);
    }
}

__global__ void __launch_bounds__(SB_THREADS) total_kernel(const __grid_constant__ row_job job) {
    const double total = sb_sum_array(job.block_sums, job.block_count);
    if (threadIdx.x == 0) {
        write_total(job, total);
    }
}

__global__ void __launch_bounds__(SB_THREADS) weights_kernel(const __grid_constant__ row_job job) {
    const uint64_t row = sb_thread_number();
    double term = 0;
    if (row < job.grid.steps) {
        int64_t offsets[SLOTS];
        job.grid.locate(row, offsets);
        const sb_real weight = factor_at(job, ROW_WEIGHT, offsets);
        term = LABELLED
                   ? sb_labelled_term(job.reduction, weight, &job.grid.operands[job.slots.shared],
                                      label_at(job, offsets))
                   : sb_denominator_term(job.reduction, weight);
    }
    add_block(job, blockIdx.x, term);
}

/* Follows a kernel whose blocks end in add_block, unless that gave an error. */
int launch_total(int error, const sb_job *job, row_job &described) {
    return error || described.block_count == 1 ? error : sb_launch(total_kernel, 1, job, described);
}

} // namespace
