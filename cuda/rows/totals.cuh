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

/* A warp takes up to 32 rounds of rows. Each lane keeps the sum of one, so that add_block goes on
 * with the pairwise order. */
SB_DEVICE void add_round(int round, double term, double &kept) {
    double sum[] = {term};
    sb_team_sum(SB_WARP, sum);
    kept = threadIdx.x % SB_WARP == round ? sum[0] : kept;
}

/* Rows are spread over about `blocks`, with at least `least` and at most `most` in each. */
int spread_rows(const sb_job *job, int64_t blocks, int least, int most) {
    int rows = least;
    while (rows < most && rows * blocks < job->loop->count) {
        rows *= 2;
    }
    return rows;
}

constexpr int LANE_WEIGHTS = 4; /* in a round */

SB_DEVICE void read_shares(const row_job &job, uint64_t first, double (&shares)[LANE_WEIGHTS]) {
    SB_UNROLL
    for (int i = 0; i < LANE_WEIGHTS; i++) {
        int64_t offsets[SLOTS];
        row_place row;
        job.grid.locate(min(first + i, job.grid.steps - 1), offsets);
        read_weight(job, offsets, row);
        shares[i] = first + i < job.grid.steps ? share_of(job, row) : 0;
    }
}

SB_DEVICE void read_plain_shares(const row_job &job, unsigned first,
                                 double (&shares)[LANE_WEIGHTS]) {
    const sb_real weight = factor_at(job, ROW_WEIGHT, {});
    const unsigned last = job.grid.steps - 1;
    int labels[LANE_WEIGHTS];
    SB_UNROLL
    for (int i = 0; i < LANE_WEIGHTS; i++) {
        labels[i] = plain_label(job, min(first + i, last));
    }
    SB_UNROLL
    for (int i = 0; i < LANE_WEIGHTS; i++) {
        const int label = first + i <= last ? labels[i] : SB_LABEL_IGNORED;
        shares[i] = sb_labelled_term(job.reduction, weight, label, table_entry(job, label));
    }
}

__global__ void __launch_bounds__(SB_THREADS) weights_kernel(const __grid_constant__ row_job job) {
    const int warp_rows = job.rows_per_block / SB_WARPS;
    uint64_t first =
        sb_thread_number() / SB_WARP * warp_rows + threadIdx.x % SB_WARP * LANE_WEIGHTS;
    double kept[SB_TOTALS] = {};
#pragma unroll 1
    for (int round = 0; round * SB_WARP * LANE_WEIGHTS < warp_rows; round++) {
        double shares[LANE_WEIGHTS];
        job.plain_weights ? read_plain_shares(job, first, shares) : read_shares(job, first, shares);
        add_round(round, sb_add_tree<LANE_WEIGHTS>(shares), kept[SB_SHARES]);
        first += SB_WARP * LANE_WEIGHTS;
    }
    add_block(job, blockIdx.x, kept);
    job.totals.close();
}

int launch_weights(const sb_job *job, row_job &described) {
    constexpr int LEAST = SB_THREADS * LANE_WEIGHTS;
    described.rows_per_block = spread_rows(job, sb_totals::MOST_AWAITED, LEAST, LEAST * SB_WARP);
    described.totals.count = sb_divide_up(job->loop->count, described.rows_per_block);
    const int error = sb_launch(weights_kernel, described.totals.count, job, described);
    return sb_launch_totals(error, job, described.totals);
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
