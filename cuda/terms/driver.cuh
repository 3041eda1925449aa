/* The term driver. Each warp sums one range of terms, with a partial sum in each of its threads.
 * Large transposed tensors go to tiles.cuh instead. */
#pragma once

#include "kernel/drivers/terms.h"

#include "worker.cuh"

#if SB_BITS == 32
#include "tiles.cuh"
#else
#define span_sums_size(job) 0
#define takes_tiles(job, call) false
#define launch_tiles(job, described) 0
#endif

namespace {

constexpr int RESIDENT_BLOCKS = 4; /* for each multiprocessor, which leaves a thread 64 registers */

__global__ void __launch_bounds__(SB_THREADS, RESIDENT_BLOCKS)
    term_kernel(const __grid_constant__ term_job job) {
    __shared__ __align__(CHUNK) char buffers[SB_WARPS][BUFFER_BYTES];
    const int warp = __shfl_sync(SB_ALL_LANES, threadIdx.x / SB_WARP, 0);
    worker self(job, buffers[warp]);
    int64_t first = (int64_t{blockIdx.x} * SB_WARPS + warp) * job.span;
    for (const int64_t end = min(first + job.span, job.count); first < end; first += job.batch) {
        const int count = static_cast<int>(min(end - first, int64_t{job.batch}));
        stage_batch(job, first, count, buffers[warp]);
        if (job.totals.wanted[SB_SHARES]) {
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
        leave_sums(job, self.sums, buffers);
    }
}

unsigned blocks_for(const sb_job *job) {
    const int64_t count = job->loop->count;
    return static_cast<unsigned>(sb_divide_up(count, sb_term_span(count) * SB_WARPS));
}

size_t totals_size(const sb_job *job) {
    return sb_totals::workspace_size(job, sb_divides_by_weights(job), blocks_for(job));
}

size_t workspace_size(const sb_job *job) {
    return totals_size(job) + span_sums_size(job);
}

int launch_pass(const sb_job *job, const sb_term_call &call, term_job &described) {
    describe_streams(job, call, described);
    const int error = described.tiled
                          ? launch_tiles(job, described)
                          : sb_launch(term_kernel, described.totals.count, job, described);
    return sb_launch_totals(error, job, described.totals);
}

void describe(const sb_job *job, const sb_term_call &call, term_job &out) {
    out.count = job->loop->count;
    out.span = sb_term_span(out.count);
    out.reduction = job->reduction;
    out.by_target = call.by_target;
    out.backward = call.backward;
    out.checked = job->check != SB_CHECK_NONE;
    out.tiled = takes_tiles(job, call);
    out.tiling.span_sums =
        reinterpret_cast<double *>(static_cast<char *>(job->workspace) + totals_size(job));
    out.weights_only = sb_divides_by_weights(job) && (sb_has_gradient(job) || out.tiled);
    memcpy(out.domains, call.domains, sizeof out.domains);
    out.totals = sb_totals::of(job, sb_divides_by_weights(job));
    out.totals.count = blocks_for(job);
    out.status = sb_status::of(job);
    memcpy(out.slots, call.slots, sizeof out.slots);
    describe_axes(job->loop, call, out);
}

int launch_terms(const sb_job *job) {
    if (job->loop->count == 0) {
        sb_totals none = sb_totals::of(job, false);
        return sb_launch_totals(cudaSuccess, job, none);
    }
    const sb_term_call call = sb_read_term_call(job);
    term_job described;
    describe(job, call, described);
    if (described.weights_only) {
        described.totals.start_with_denominator();
        if (const int error = launch_pass(job, call, described)) {
            return error;
        }
        described.weights_only = false;
        described.totals.go_on_with_losses();
    }
    return launch_pass(job, call, described);
}

const sb_cuda_entry entry = {sizeof entry, workspace_size, launch_terms};

} // namespace

SB_REGISTER_LOSS(SB_FORM_TERMS, entry);
