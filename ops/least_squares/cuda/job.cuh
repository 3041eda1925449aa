/* A call of the linear driver, as its kernels see it. */
#pragma once

#include "../passes.h"
#include "cuda/packs.cuh"
#include "cuda/status.cuh"
#include "cuda/teams.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS;
constexpr int OWN = SB_MEMBER_COLUMNS;  /* columns of a thread */
constexpr int SLAB = SB_MAX_TEAM * OWN; /* columns of a block */
constexpr int ROWS = SB_BY_WIDTH(4, 2); /* that a thread loads together, where blocks share x */
constexpr int MAX_SUMS = SB_THREADS * (OWN + SB_SQUARES + 2); /* in a block's table */

enum x_reading { OWN_PACKS, HALF_PACKS, OWN_ELEMENTS, HALF_ELEMENTS, ANY_ELEMENTS };

/* How a team's threads share a row's columns. */
struct row_split {
    int team;
    int fours; /* of a thread's columns, those that are not empty for all threads */

    /* The columns that those make in a team. */
    __host__ __device__ __forceinline__ int padded() const {
        return 4 * team * fours;
    }

    /* Between strands' sums in shared memory; odd, for the banks. */
    __host__ __device__ __forceinline__ int pitch() const {
        return padded() + SB_SQUARES + 1;
    }
};

struct linear_job {
    sb_linear plan;
    x_reading reading;
    row_split split;
    int depth; /* the rows of the longest strand */

    /* Where a block holds whole problems. */
    int crew;        /* the threads of one */
    bool keeps_rows; /* in shared memory */

    /* Where blocks share a problem. */
    int64_t blocks, slabs; /* along its rows, and along its columns */
    int parts;             /* of a prediction, where by_columns.cuh takes the passes; or else 0 */
    int64_t problem_size;  /* its bytes in the workspace */
    int64_t *latest_step;  /* of all problems */
    char *workspace;

    sb_status status;
    sb_grid<SLOTS> grid;
};

struct problem {
    int64_t offsets[SLOTS];

    __device__ __forceinline__ problem(const linear_job &job, uint64_t index) {
        job.grid.locate(index, offsets);
    }

    __device__ __forceinline__ const char *data(const linear_job &job, int slot) const {
        return job.grid.operands[slot].data + offsets[slot];
    }

    __device__ __forceinline__ sb_real start_of(const linear_job &job, int64_t column) const {
        const sb_operand &theta = job.grid.operands[SB_SLOT_THETA];
        const char *at = data(job, SB_SLOT_THETA) + column * job.plan.theta_stride;
        return theta.data ? sb_read_as<sb_real>(theta.type, at) : 0;
    }

    __device__ __forceinline__ bool prepare_rule(const linear_job &job, setup &rule) const {
        sb_args args = sb_args_from(job.grid.operands, SB_OWN_TYPE, 0, {offsets});
        return prepare(&args, &rule);
    }
};

x_reading reading_for(const sb_job *job, const sb_linear &plan) {
    const int type = job->operands[SB_SLOT_X].type;
    const bool packed = sb_moves_in_packs(job, SB_SLOT_X, plan.column_stride, -1) &&
                        plan.columns % SB_PER_BLOCK == 0 &&
                        plan.row_stride % (SB_PER_BLOCK * sb_packed_size(type)) == 0;
    return type == SB_OWN_TYPE ? (packed ? OWN_PACKS : OWN_ELEMENTS)
           : sb_is_half(type)  ? (packed ? HALF_PACKS : HALF_ELEMENTS)
                               : ANY_ELEMENTS;
}

} // namespace
