/* adam_step on CUDA. Contiguous tensors move in packs, and any others an element at a time. */
#pragma once

#include "cuda/packs.cuh"
#include "step.h"

namespace {

constexpr int SLOTS = SB_SLOT_ARGS + PARAMS;

struct adam_job {
    bool varying;   /* some setting is a tensor, so the device works out the factors */
    factors by;     /* or else these are they */
    uint64_t packs; /* the dense kernel's part */
    sb_grid<SLOTS> grid;
};

template <sb_type Type>
__global__ void __launch_bounds__(SB_THREADS) dense_kernel(const __grid_constant__ adam_job job) {
    __shared__ factors of_block;
    const sb_operand *operands = job.grid.operands;
    const uint64_t offset = sb_thread_number() * SB_PER_BLOCK * sb_packed_size(Type);
    const bool exists = sb_thread_number() < job.packs;
    sb_real packs[INPUTS][SB_PER_BLOCK] = {};
    SB_UNROLL
    for (int i = 0; i < INPUTS; i++) {
        if (exists) {
            sb_load_pack(Type, operands[SB_SLOT_ARGS + i].data + offset, packs[i]);
        }
    }
    factors by = job.by;
    if (job.varying) {
        if (threadIdx.x == 0) {
            const int64_t first[SLOTS] = {};
            of_block = factors_at(operands, first);
        }
        __syncthreads();
        by = of_block;
    }
    SB_UNROLL
    for (int k = 0; k < SB_PER_BLOCK; k++) {
        sb_real values[] = {packs[0][k], packs[1][k], packs[2][k], packs[3][k]};
        take_step(&by, values);
        SB_UNROLL
        for (int i = 0; i < OUTPUTS; i++) {
            packs[i][k] = values[i];
        }
    }
    SB_UNROLL
    for (int i = 0; i < OUTPUTS; i++) {
        if (exists) {
            sb_store_pack(Type, operands[SB_SLOT_OUTPUT + i].data + offset, packs[i]);
        }
    }
}

__global__ void __launch_bounds__(SB_THREADS) strided_kernel(const __grid_constant__ adam_job job) {
    const sb_operand *operands = job.grid.operands;
    const uint64_t element = job.packs * SB_PER_BLOCK + sb_thread_number();
    if (element >= job.grid.steps) {
        return;
    }
    int64_t offsets[SLOTS];
    job.grid.locate(element, offsets);
    sb_real values[INPUTS];
    SB_UNROLL
    for (int i = 0, slot = SB_SLOT_ARGS; i < INPUTS; i++, slot++) {
        values[i] = sb_read_as<sb_real>(operands[slot].type, operands[slot].data + offsets[slot]);
    }
    const factors by = job.varying ? factors_at(operands, offsets) : job.by;
    take_step(&by, values);
    SB_UNROLL
    for (int i = 0, slot = SB_SLOT_OUTPUT; i < OUTPUTS; i++, slot++) {
        sb_write_result(sb_type(operands[slot].type), operands[slot].data + offsets[slot],
                        sb_as_word(values[i]));
    }
}

bool is_dense(const sb_job *job) {
    const sb_axis &axis = job->loop->axes[0];
    const auto has_packs = [&](int slot) {
        return job->operands[slot].type == job->type &&
               sb_moves_in_packs(job, slot, axis.stride[slot], 0);
    };
    bool dense = job->loop->rank == 1 && shares_factors(&axis);
    for (int i = 0; i < INPUTS; i++) {
        dense &= has_packs(SB_SLOT_ARGS + i) && (i == OUTPUTS || has_packs(SB_SLOT_OUTPUT + i));
    }
    return dense;
}

size_t workspace_size(const sb_job *) {
    return 0;
}

int launch(const sb_job *job) {
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    adam_job described = {job->varying};
    described.grid.set(job);
    if (!job->varying) {
        described.by = factors_at(job->operands, nullptr);
    }
    described.packs = is_dense(job) ? described.grid.steps / SB_PER_BLOCK : 0;
    const auto kernel = !sb_is_half(job->type) ? dense_kernel<SB_OWN_TYPE>
                        : job->type == SB_FLOAT16
                            ? dense_kernel<SB_BY_WIDTH(SB_FLOAT16, SB_OWN_TYPE)>
                            : dense_kernel<SB_BY_WIDTH(SB_BFLOAT16, SB_OWN_TYPE)>;
    const uint64_t rest = described.grid.steps - described.packs * SB_PER_BLOCK;
    const int error = sb_launch(kernel, sb_divide_up(described.packs, SB_THREADS), job, described);
    return error ? error
                 : sb_launch(strided_kernel, sb_divide_up(rest, SB_THREADS), job, described);
}

} // namespace
