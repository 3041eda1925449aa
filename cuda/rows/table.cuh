/* A row with SB_ROW_ONE_SUM needs to know only whether the SB_ROLE_COLUMNS tensor, such as a table
 * of class weights, is finite. For long rows, a kernel of its own finds that out first. */
#pragma once

#include "runs.cuh"

namespace {

/* Looks at the part of the table that falls to this block. All its threads must call this. */
SB_DEVICE bool has_flawed_table(const row_job &job, int block = 0, int blocks = 1) {
    if (!HAS_ONE_SUM || !job.checks_table) {
        return false;
    }
    bool flawed = false;
    for (int first = (block * SB_THREADS + threadIdx.x) * RUN; first < job.columns;
         first += blocks * SB_THREADS * RUN) {
        const int count = static_cast<int>(min(job.columns - first, int64_t{RUN}));
        const run_values run = shared_run(job, first, count);
        SB_UNROLL
        for (int i = 0; i < RUN; i++) {
            flawed |= i < count && !sb_is_finite(run.at[i]);
        }
    }
    return __syncthreads_or(flawed);
}

SB_DEVICE void spoil_if(bool flawed, row_place &row) {
    if (flawed) {
        row.valid = false;
        row.hope = fate_of(row, 0);
    }
}

/* Each block leaves a byte in the notes, which is 0 if its entries are finite. */
constexpr int TABLE_BLOCKS = 32;

__global__ void __launch_bounds__(SB_THREADS) table_kernel(const __grid_constant__ row_job job) {
    if (const bool flawed = has_flawed_table(job, blockIdx.x, TABLE_BLOCKS);
        HAS_ONE_SUM && threadIdx.x == 0) {
        job.notes[blockIdx.x] = flawed;
    }
}

SB_DEVICE bool notes_flawed_table(const row_job &job) {
    uint64_t flaws = 0;
    SB_UNROLL
    for (int word = 0; word < TABLE_BLOCKS / 8 && HAS_ONE_SUM && job.checks_table; word++) {
        flaws |= reinterpret_cast<const uint64_t *>(job.notes)[word];
    }
    return flaws != 0;
}

} // namespace
