/* Rows of up to BLOCK_COLUMNS, which stay in registers from their one read to their one write.
 * A block prepares its rows, one to a thread; its teams then take them in turn. */
#pragma once

#include "late.cuh"
#include "share.cuh"
#include "table.cuh"
#include "totals.cuh"

namespace {

template <row_care Care, row_kind Kind, int Type>
SB_DEVICE void work_out_row(const row_job &job, int team, const row_place &row,
                            share<Kind, int, Type> &own, row_findings<SUMS> &found) {
    sb_real sums[sums_for(Care)];
    row_peaks peaks = no_peaks();
    __builtin_assume(team >= (Kind == WHOLE_ROW || Care == NARROW_BAND_ROW ? GROUP_THREADS : 1));
    if (is_backward(job)) {
        peaks = restore_peaks(job, row);
    } else {
        own.raise(peaks);
        join_peaks(team, peaks);
        settle_peaks(row, peaks);
    }
    if (Care == FAST_PATH_ROW && is_capped(job)) {
        own.template make_terms<CAPPED_ROW>(job, row, peaks);
    } else {
        own.template make_terms<Care>(job, row, peaks);
    }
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

template <row_kind Kind, int Type>
SB_DEVICE void do_short_row(const row_job &job, int team, const row_place &row, row_care care,
                            int rows_left, row_findings<SUMS> &found) {
    share<Kind, int, Type> own(job, threadIdx.x & (team - 1), 0);
    own.join_warp(job, rows_left);
    if (SB_ROW_TAILS) {
        own.turn_to_busy_edges(row);
    }
    own.read(job, row, own_stage());
    care == NARROW_BAND_ROW ? work_out_row<NARROW_BAND_ROW>(job, team, row, own, found)
    : care == FAST_PATH_ROW ? work_out_row<FAST_PATH_ROW>(job, team, row, own, found)
                            : work_out_row<ANY_ROW>(job, team, row, own, found);
    if (job.slots.per_column != SB_NO_SLOT) {
        own.left = rows_left > 0 ? own.left : 0;
        own.write_scaled(job, row, row.hope, own_stage());
    }
}

/* What all rows of a block allow, since its teams must take one way through the barriers. */
SB_DEVICE row_care care_of(const row_job &job, const row_place &own, bool has_row) {
    const bool fast_path = own.fast_path || (HAS_ONE_SUM && job.one_sum);
    /* In float64 the arithmetic hides most of the cost of the general way. */
    if (!__syncthreads_and(!has_row || fast_path) || (SB_BITS == 64 && !SB_ROW_OFTEN_LONG)) {
        return ANY_ROW;
    }
    return SB_ROW_TAILS && __syncthreads_and(!has_row || has_narrow_band(job, own))
               ? NARROW_BAND_ROW
               : FAST_PATH_ROW;
}

/* For each multiprocessor. A kernel without inputs needs fewer registers. */
constexpr int SHORT_BLOCKS = SB_BITS == 64 ? 1 : INPUTS == 0 ? 4 : 3;

/* A banded kernel is for float32 rows of one whole group that are expected to have a narrow band.
 * Its loop decides nothing on the type or the team, and wider bands go the general way. */
template <row_kind Kind, bool Banded = false>
__global__ void __launch_bounds__(SB_THREADS, SHORT_BLOCKS)
    short_kernel(const __grid_constant__ row_job job) {
    constexpr int TYPE = Banded ? SB_FLOAT32 : -1;
    const int team_bits = Banded ? 3 : job.team_bits;
    __shared__ row_place rows[SB_THREADS];
    __shared__ row_findings<SUMS> found[SB_THREADS];
    __shared__ sb_real values[SB_THREADS];
    const uint64_t first = uint64_t{blockIdx.x} * job.rows_per_block;
    const unsigned count = min(job.grid.steps - first, static_cast<uint64_t>(job.rows_per_block));
    const unsigned teams = SB_THREADS >> team_bits, team = threadIdx.x >> team_bits;
    const unsigned member = threadIdx.x & ((1 << team_bits) - 1);
    /* The first rows are on their way while the block prepares. */
    if (Banded && INPUTS > 0 && team < count) {
        int64_t offsets[SLOTS];
        job.grid.locate(first + team, offsets);
        const char *inputs[INPUT_LENGTH];
        for (int input = 0; input < INPUTS; input++) {
            inputs[input] =
                job.grid.operands[SB_SLOT_ARGS + input].data + offsets[SB_SLOT_ARGS + input];
        }
        prefetch_row(job, inputs, static_cast<int>(member * THREAD_COLUMNS));
    }
    const bool flawed_table = has_flawed_table(job);
    if (threadIdx.x < count) {
        prepare_row(job, first + threadIdx.x, rows[threadIdx.x]);
        spoil_if(flawed_table, rows[threadIdx.x]);
    }
    const auto take_rows = [&](row_care care) {
#pragma unroll 1
        for (unsigned done = 0; done < count; done += teams) {
            const unsigned index = done + team;
            if (index + teams < count) {
                prefetch_row(job, rows[index + teams].inputs,
                             static_cast<int>(member * THREAD_COLUMNS));
            }
            /* A team without a row goes through the motions on the last, for its warp's sake. */
            do_short_row<Kind, TYPE>(job, Banded ? GROUP_THREADS : job.team,
                                     rows[min(index, count - 1)], care,
                                     static_cast<int>(count - index), found[index]);
        }
    };
    const row_care care = care_of(job, rows[threadIdx.x], threadIdx.x < count);
    if constexpr (Banded) {
        care == NARROW_BAND_ROW ? take_rows(NARROW_BAND_ROW) : take_rows(ANY_ROW);
    } else {
        take_rows(care);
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

/* With this many blocks, the last wave of them is short. */
int short_rows_per_block(const sb_job *job) {
    constexpr int64_t ENOUGH_BLOCKS = SB_ROW_TAILS && INPUTS == 0 ? 8192 : 4096;
    return spread_rows(job, ENOUGH_BLOCKS, SB_THREADS / team_for(job->columns), SB_THREADS);
}

/* The one tensor among the parameters is then the rows' values, which only move the band. */
bool expects_narrow_bands(const sb_job *job, const row_job &described) {
    row_place row;
    return job->rows.edges == SB_NO_SLOT && tensor_parameters(job) <= 1 &&
           prepare_on_host(job, row.prepared) && has_narrow_band(described, row);
}

int launch_short_rows(const sb_job *job, row_job &described) {
    described.team = team_for(job->columns);
    described.team_bits = __builtin_ctz(described.team);
    described.rows_per_block = short_rows_per_block(job);
    described.totals.count = sb_divide_up(job->loop->count, described.rows_per_block);
    const bool whole = described.whole_type >= 0 && described.team >= GROUP_THREADS &&
                       job->columns == described.team * THREAD_COLUMNS;
    constexpr bool HAS_BANDS = SB_BITS == 32 && SB_ROW_TAILS;
    if (HAS_BANDS && described.whole_type == SB_FLOAT32 && job->columns == GROUP_COLUMNS &&
        expects_narrow_bands(job, described)) {
        constexpr row_kind KIND = HAS_BANDS ? WHOLE_ROW : SHORT_ROW; /* or it would add a kernel */
        return sb_launch(short_kernel<KIND, HAS_BANDS>, described.totals.count, job, described);
    }
    constexpr row_kind FASTEST = SB_BITS == 32 ? WHOLE_ROW : SHORT_ROW;
    return sb_launch(whole ? short_kernel<FASTEST> : short_kernel<SHORT_ROW>,
                     described.totals.count, job, described);
}

} // namespace
