/* The key driver: a thread for each key. */
#pragma once

#include "kernel/drivers/keys.h"

#include "kernel/drivers/place.h"

#include "cuda/grid.cuh"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + 1;

struct key_job {
    sb_key key;
    bool counts;
    sb_grid<SLOTS> grid;
};

__global__ void __launch_bounds__(SB_THREADS) key_kernel(const __grid_constant__ key_job job) {
    const uint64_t step = uint64_t{blockIdx.x} * SB_THREADS + threadIdx.x;
    if (step >= job.grid.steps) {
        return;
    }
    const sb_operand *operands = job.grid.operands, &output = operands[SB_SLOT_OUTPUT];
    int64_t offsets[SLOTS];
    job.grid.locate(step, offsets);
    const sb_key old = sb_key_at(&operands[SB_SLOT_KEYS], offsets[SB_SLOT_KEYS], job.key);
    const sb_block key = derive(sb_splat_key(old.words, 0), &operands[SB_SLOT_ARGS],
                                sb_key_number(&operands[SB_SLOT_ARGS], job.counts, offsets));
    SB_UNROLL
    for (int word = 0; word < 4; word++) {
        char *target = output.data + offsets[SB_SLOT_OUTPUT] + word * output.last_stride;
        *reinterpret_cast<uint32_t *>(target) = key.limb[word];
    }
}

int launch_keys(const sb_job *job) {
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    key_job described;
    described.key = job->key;
    described.counts = sb_counts_keys(job);
    described.grid.set(job);
    return sb_launch(key_kernel, sb_divide_up(described.grid.steps, SB_THREADS), job, described);
}

const sb_cuda_entry entry = {sizeof entry, nullptr, launch_keys};

} // namespace

SB_REGISTER_KERNEL(SB_FORM_KEYS, entry);
