/* A thread for each element. */
#pragma once

#include "cuda/status.cuh"
#include "gradient.h"

namespace {

struct gradient_job {
    number_source sources[NUMBERS];
    sb_status status;
    sb_grid<SB_SLOT_ARGS + PARAMS> grid;
};

__global__ void __launch_bounds__(SB_THREADS)
    gradient_kernel(const __grid_constant__ gradient_job job) {
    const sb_operand *operands = job.grid.operands;
    sb_tally bad;
    if (sb_thread_number() < job.grid.steps) {
        int64_t offsets[SB_SLOT_ARGS + PARAMS];
        sb_real numbers[NUMBERS];
        job.grid.locate(sb_thread_number(), offsets);
        SB_UNROLL
        for (int number = 0; number < NUMBERS; number++) {
            const number_source from = job.sources[number];
            numbers[number] = sb_row_factor(&operands[from.slot], offsets[from.slot] + from.offset);
        }
        const sb_real result = gradient_of(numbers, &operands[SB_SLOT_ARGS + BATCH_STATS]);
        sb_write_scalar(&operands[SB_SLOT_OUTPUT], offsets[SB_SLOT_OUTPUT], result);
        if (sb_is_nan(result)) {
            bad.add(offsets[SB_SLOT_INDEX], SB_CAUSE_PREDICTION);
        }
    }
    sb_report(job.status, bad);
}

size_t workspace_size(const sb_job *) {
    return 0;
}

int launch(const sb_job *job) {
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    gradient_job described;
    for (int number = 0; number < NUMBERS; number++) {
        described.sources[number] = source_of(job, number);
    }
    described.status = sb_status::of(job);
    described.grid.set(job);
    return sb_launch(gradient_kernel, sb_divide_up(job->loop->count, SB_THREADS), job, described);
}

} // namespace
