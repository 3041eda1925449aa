/* The chain driver: a thread for each row. */
#pragma once

#include "kernel/drivers/chain.h"

#include "cuda/grid.cuh"
#include "cuda/status.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS;

struct chain_job {
    sb_key key;
    uint64_t tag;
    int64_t origin, columns;
    int type;
    sb_status status;
    sb_shift shift; /* of rank 0 where there is none */
    sb_grid<SLOTS> grid;
};

/* Returns whether the row is valid. */
SB_DEVICE bool make_row(const chain_job &job, uint64_t row) {
    const sb_operand *operands = job.grid.operands;
    int64_t offsets[SLOTS], origin = job.origin;
    job.grid.locate(row, offsets);
    const bool placed = sb_apply_shift(&job.shift, &origin);
    const sb_key key = sb_key_at(&operands[SB_SLOT_KEYS], offsets[SB_SLOT_KEYS], job.key);
    sb_chain chain;
    sb_chain_start(&chain, operands, job.type, job.columns, 1);
    sb_chain_place(&chain, 0, offsets, PARAMS, key, job.tag, origin);
    if (placed) {
        draw_row(&chain);
    }
    const bool valid = placed && chain.args.valid;
    if (!valid) {
        sb_chain_write_bad_row(&chain, 0);
    }
    return valid;
}

__global__ void __launch_bounds__(SB_THREADS) chain_kernel(const __grid_constant__ chain_job job) {
    const uint64_t row = uint64_t{blockIdx.x} * SB_THREADS + threadIdx.x;
    sb_tally bad;
    if (row < job.grid.steps && !make_row(job, row)) {
        bad.add(static_cast<int64_t>(row));
    }
    sb_report(job.status, bad);
}

int launch_chains(const sb_job *job) {
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    chain_job described;
    described.key = job->key;
    described.tag = job->tag;
    described.origin = job->origin;
    described.columns = job->columns;
    described.type = job->type;
    described.status = sb_status::of(job);
    described.shift = job->shift ? *job->shift : sb_shift{};
    described.grid.set(job);
    return sb_launch(chain_kernel, sb_divide_up(described.grid.steps, SB_THREADS), job, described);
}

const sb_cuda_entry entry = {sizeof entry, nullptr, launch_chains};

} // namespace

SB_REGISTER_FLAGGED_KERNEL(SB_FORM_ELEMENTS, SB_OP_FLAGS | SB_OP_CHAINED, entry);
