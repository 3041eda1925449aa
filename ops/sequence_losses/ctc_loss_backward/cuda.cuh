/* A block takes a part of one sequence's slopes, in their logical order. */
#pragma once

#include "cuda/status.cuh"
#include "sequence.h"

namespace {

constexpr int THREAD_SLOPES = 8, BLOCK_SLOPES = SB_THREADS * THREAD_SLOPES;

struct scaling_job {
    int64_t frames, classes, parts;
    int64_t from[2], to[2]; /* strides by frame and by class */
    sb_status status;
    sb_grid<SB_SLOT_ARGS + PARAMS> grid;
};

__global__ void __launch_bounds__(SB_THREADS)
    scaling_kernel(const __grid_constant__ scaling_job job) {
    const sb_operand *operands = job.grid.operands;
    const unsigned part = blockIdx.x % static_cast<unsigned>(job.parts);
    int64_t offsets[SB_SLOT_ARGS + PARAMS], targets[THREAD_SLOPES];
    job.grid.locate(blockIdx.x / static_cast<unsigned>(job.parts), offsets);
    const int64_t first = int64_t{part} * BLOCK_SLOPES + threadIdx.x;
    const int64_t left = job.frames * job.classes - first;
    const int64_t frame_step = SB_THREADS / job.classes, class_step = SB_THREADS % job.classes;
    int64_t frame = first / job.classes, of_class = first % job.classes;
    sb_real slopes[THREAD_SLOPES];
    SB_UNROLL
    for (int i = 0; i < THREAD_SLOPES; i++) {
        const int64_t source = offsets[SLOPES_SLOT] + frame * job.from[0] + of_class * job.from[1];
        if (i * SB_THREADS < left) {
            slopes[i] =
                sb_read_stat(&operands[SLOPES_SLOT], operands[SLOPES_SLOT].data + source, 0);
        }
        targets[i] = offsets[SB_SLOT_OUTPUT] + frame * job.to[0] + of_class * job.to[1];
        const bool wraps = of_class + class_step >= job.classes;
        frame += frame_step + wraps;
        of_class += class_step - (wraps ? job.classes : 0);
    }
    const scaling by = scaling_at(operands, offsets);
    SB_UNROLL
    for (int i = 0; i < THREAD_SLOPES; i++) {
        if (i * SB_THREADS < left) {
            sb_write_scalar(&operands[SB_SLOT_OUTPUT], targets[i],
                            by.fate == SB_ROW_GOOD ? sb_canonical(slopes[i] * by.scale + 0)
                                                   : sb_filler_for(by.fate));
        }
    }
    sb_tally bad;
    if (first == 0 && by.fate == SB_ROW_BAD) {
        bad.add(offsets[SB_SLOT_INDEX], SB_CAUSE_PREDICTION);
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
    const sb_inner &from = job->inner[SLOPES_SLOT], &to = job->inner[SB_SLOT_OUTPUT];
    scaling_job described = {
        from.extents[0],
        from.extents[1],
        static_cast<int64_t>(sb_divide_up(slopes_in_sequence(job), BLOCK_SLOPES)),
        {from.strides[0], from.strides[1]},
        {to.strides[0], to.strides[1]},
        sb_status::of(job)};
    described.grid.set(job);
    return sb_launch(scaling_kernel, job->loop->count * described.parts, job, described);
}

} // namespace
