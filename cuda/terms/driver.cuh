/* The term driver. A warp takes a span, and its threads are the span's accumulators. */
#pragma once

#include "kernel/drivers/terms.h"

#include "worker.cuh"

namespace {

constexpr int RESIDENT_BLOCKS = 4; /* for each multiprocessor, which leaves a thread 64 registers */

__global__ void __launch_bounds__(SB_THREADS, RESIDENT_BLOCKS)
    term_kernel(const __grid_constant__ term_job job) {
    __shared__ __align__(CHUNK) char rooms[SB_WARPS][ROOM];
    const int warp = __shfl_sync(SB_ALL_LANES, threadIdx.x / SB_WARP, 0);
    worker self(job, rooms[warp]);
    int64_t first = (int64_t{blockIdx.x} * SB_WARPS + warp) * job.span;
    for (const int64_t end = min(first + job.span, job.count); first < end; first += job.batch) {
        const int count = static_cast<int>(min(end - first, int64_t{job.batch}));
        stage_batch(job, first, count, rooms[warp]);
        if (job.wanted[SHARES]) {
            self.add_shares(count);
        }
        int start = job.weights_only ? count : self.do_plain_steps(first, count);
#pragma unroll 1
        for (; start < count; start += SB_TERM_STEP) {
            self.do_step(first, start, count);
        }
    }
    sb_report(job.status, self.bad);
    if (job.reduction != SB_REDUCE_NONE) {
        leave_sums(job, self.sums, rooms);
    }
}

unsigned blocks_for(const sb_job *job) {
    const int64_t count = job->loop->count;
    return static_cast<unsigned>(sb_divide_up(count, sb_term_span(count) * SB_WARPS));
}

size_t workspace_size(const sb_job *job) {
    const bool needed =
        sb_divides_by_weights(job) || (job->reduction != SB_REDUCE_NONE && blocks_for(job) > 1);
    return needed ? sizeof(term_workspace) + SUMS * blocks_for(job) * sizeof(double) : 0;
}

int launch_pass(const sb_job *job, const sb_term_call &call, term_job &described) {
    describe_streams(job, call, described);
    const int error = sb_launch(term_kernel, described.blocks, job, described);
    return error || described.blocks == 1 || job->reduction == SB_REDUCE_NONE
               ? error
               : sb_launch(total_kernel, 1, job, described);
}

void describe(const sb_job *job, const sb_term_call &call, term_job &out) {
    const bool with_gradient = call.slots[SB_TERM_GRADIENT] != SB_NO_SLOT;
    out.count = job->loop->count;
    out.span = sb_term_span(out.count);
    out.reduction = job->reduction;
    out.by_target = call.by_target;
    out.wanted[LOSSES] = false;
    out.wanted[SHARES] = sb_divides_by_weights(job);
    out.weights_only = out.wanted[SHARES] && with_gradient;
    out.lowest = call.lowest;
    out.highest = call.highest;
    out.plain.denominator = sb_plain_denominator(job);
    out.plain.divisor = sb_divisor_of(with_gradient ? out.plain.denominator : 1);
    out.summed = nullptr;
    out.workspace = static_cast<term_workspace *>(job->workspace);
    out.blocks = blocks_for(job);
    out.block_sums[LOSSES] = reinterpret_cast<double *>(out.workspace + 1);
    out.block_sums[SHARES] = out.block_sums[LOSSES] + out.blocks;
    out.reduced = job->operands[job->rows.per_row].data;
    out.status = sb_status::of(job);
    memcpy(out.slots, call.slots, sizeof out.slots);
    describe_axes(job->loop, call, out);
}

int launch_terms(const sb_job *job) {
    const bool reduced = job->reduction != SB_REDUCE_NONE;
    if (job->loop->count == 0) {
        return reduced
                   ? sb_fill_bytes(job, job->operands[job->rows.per_row].data, 0, sizeof(sb_real))
                   : cudaSuccess;
    }
    const sb_term_call call = sb_read_term_call(job);
    term_job described;
    describe(job, call, described);
    if (described.weights_only) {
        if (const int error = launch_pass(job, call, described)) {
            return error;
        }
        described.weights_only = described.wanted[SHARES] = false;
        described.summed = described.workspace;
    }
    described.wanted[LOSSES] = reduced;
    return launch_pass(job, call, described);
}

const sb_cuda_entry entry = {sizeof entry, workspace_size, launch_terms};

} // namespace

SB_REGISTER_KERNEL(SB_FORM_TERMS, entry);
