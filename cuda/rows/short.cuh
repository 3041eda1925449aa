/* Rows of up to BLOCK_COLUMNS, which stay in registers from their one read to their one write.
 * A block prepares its rows, one to a thread; its teams then take them in turn. */
#pragma once

#include "late.cuh"
#include "share.cuh"
#include "totals.cuh"

namespace {

template <row_care Care, row_kind Kind>
SB_DEVICE void work_out_row(const row_job &job, const row_place &row, share<Kind> &own,
                            row_findings<SUMS> &found) {
    sb_real sums[sums_for(Care)];
    row_peaks peaks = no_peaks();
    const int team = job.team;
    __builtin_assume(team >= (Kind == WHOLE_ROW || Care == NARROW_BAND_ROW ? GROUP_THREADS : 1));
    if (is_backward(job)) {
        peaks = restore_peaks(job, row);
    } else {
        own.raise(peaks);
        join_peaks(team, peaks);
        settle_peaks(row, peaks);
    }
    own.template make_terms<Care>(job, row, peaks);
    own.add_terms(row, sums);
    row_result result;
    if (is_backward(job)) {
        result = restore_result(job, row);
    } else {
        sb_team_sum(team, sums);
        found.set(peaks, sums);
        result = finish_row(row, peaks, sums);
    }
    own.make_results(row, result, Care != ANY_ROW);
    own.scale_results(row);
}

template <row_kind Kind>
SB_DEVICE void do_short_row(const row_job &job, const row_place &row, row_care care, int rows_left,
                            row_findings<SUMS> &found) {
    share<Kind> own(job, threadIdx.x & (job.team - 1), 0);
    own.join_warp(job, rows_left);
    if (SB_ROW_TAILS) {
        own.turn_to_busy_edges(row);
    }
    own.read(job, row, own_stage());
    care == NARROW_BAND_ROW ? work_out_row<NARROW_BAND_ROW>(job, row, own, found)
    : care == FAST_PATH_ROW ? work_out_row<FAST_PATH_ROW>(job, row, own, found)
                            : work_out_row<ANY_ROW>(job, row, own, found);
    if (job.slots.per_column != SB_NO_SLOT) {
        own.left = rows_left > 0 ? own.left : 0;
        own.write_scaled(job, row, row.hope, own_stage());
    }
}

/* What all rows of a block allow, since its teams must take one way through the barriers. */
SB_DEVICE row_care care_of(const row_job &job, const row_place &own, bool has_row) {
    /* In float64 the arithmetic hides most of the cost of the general way. */
    if (!__syncthreads_and(!has_row || own.fast_path) || (SB_BITS == 64 && !SB_ROW_OFTEN_LONG)) {
        return ANY_ROW;
    }
    return SB_ROW_TAILS && __syncthreads_and(!has_row || has_narrow_band(job, own))
               ? NARROW_BAND_ROW
               : FAST_PATH_ROW;
}

/* For each multiprocessor. A kernel without inputs needs fewer registers. */
constexpr int SHORT_BLOCKS = SB_BITS == 64 ? 1 : INPUTS == 0 ? 4 : 3;

template <row_kind Kind>
__global__ void __launch_bounds__(SB_THREADS, SHORT_BLOCKS)
    short_kernel(const __grid_constant__ row_job job) {
    __shared__ row_place rows[SB_THREADS];
    __shared__ row_findings<SUMS> found[SB_THREADS];
    __shared__ sb_real values[SB_THREADS];
    const uint64_t first = uint64_t{blockIdx.x} * job.rows_per_block;
    const unsigned count = min(job.grid.steps - first, static_cast<uint64_t>(job.rows_per_block));
    const unsigned teams = SB_THREADS >> job.team_bits, team = threadIdx.x >> job.team_bits;
    const unsigned member = threadIdx.x & (job.team - 1);
    if (threadIdx.x < count) {
        prepare_row(job, first + threadIdx.x, rows[threadIdx.x]);
    }
    const row_care care = care_of(job, rows[threadIdx.x], threadIdx.x < count);
#pragma unroll 1
    for (unsigned done = 0; done < count; done += teams) {
        const unsigned index = done + team;
        if (index + teams < count) {
            prefetch_row(job, rows[index + teams].inputs,
                         static_cast<int>(member * THREAD_COLUMNS));
        }
        /* A team without a row goes through the motions on the last, for its warp's sake. */
        do_short_row<Kind>(job, rows[min(index, count - 1)], care, static_cast<int>(count - index),
                           found[index]);
    }
    __syncthreads();
    finish_late(job, count, rows, found, values);
    close_rows(job, blockIdx.x, count, rows, values);
    job.totals.close();
}

int team_for(int64_t columns) {
    int team = 1;
    while (columns > team * THREAD_COLUMNS) {
        team *= 2;
    }
    return team;
}

/* Rows are spread over about this many blocks, so that the last wave of them is short. */
int short_rows_per_block(const sb_job *job) {
    constexpr int64_t ENOUGH_BLOCKS = 4096;
    int rows = SB_THREADS / team_for(job->columns);
    while (rows < SB_THREADS && rows * ENOUGH_BLOCKS < job->loop->count) {
        rows *= 2;
    }
    return rows;
}

int launch_short_rows(const sb_job *job, row_job &described) {
    described.team = team_for(job->columns);
    described.team_bits = __builtin_ctz(described.team);
    described.rows_per_block = short_rows_per_block(job);
    described.totals.count = sb_divide_up(job->loop->count, described.rows_per_block);
    const bool whole = described.whole_type >= 0 && described.team >= GROUP_THREADS &&
                       job->columns == described.team * THREAD_COLUMNS;
    constexpr row_kind FASTEST = SB_BITS == 32 ? WHOLE_ROW : SHORT_ROW;
    return sb_launch(whole ? short_kernel<FASTEST> : short_kernel<SHORT_ROW>,
                     described.totals.count, job, described);
}

} // namespace
