/* The map and rejection driver. The dense kernel takes the bulk of a large, contiguous, plain job,
 * and the flat kernel other contiguous jobs and short rows. The strided kernel takes everything
 * else, in one form for plain jobs and one for the rest. */
#pragma once

#include "kernel/drivers/rejection.h"

#include "plan.cuh"

namespace {

/* Takes all steps but the first `done`. */
int launch_strided(const sb_job *job, const element_job &common, bool plain, uint64_t done) {
    strided_job described = {common};
    describe_grid(job, described);
    describe_walk(described, job->loop->run_axis, done, plain ? PLAIN_ROUNDS : MAX_ROUNDS);
    return sb_launch(plain ? strided_kernel<true> : strided_kernel<false>,
                     sb_divide_up(described.grid.steps - described.first_thread, SB_THREADS), job,
                     described);
}

int launch_elements(const sb_job *job) {
    element_job common;
    sb_args args = sb_args_from(job->operands, job->type, 0, {nullptr});
    if (!job->varying && !prepare(&args, &common.prepared)) {
        return SB_CUDA_REFUSED;
    }
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    describe(job, common);
    const bool plain = !job->varying && args.fast_path;
    if (plain && is_dense(job, common)) {
        const dense_launch dense = choose_dense_kernel(common);
        const uint64_t steps = SB_THREADS * dense.rounds; /* in a block */
        const uint64_t blocks =
            min(job->loop->count / SB_PER_BLOCK, steps_before_carry(job)) / steps;
        if (blocks >= ENOUGH_BLOCKS / 2) {
            const int error = sb_launch(dense.kernel, blocks, job, common);
            return error ? error : launch_strided(job, common, plain, blocks * steps);
        }
    }
    flat_job flat = {common};
    flat.plain = plain;
    return describe_flat(job, flat)
               ? sb_launch(flat_kernel,
                           sb_divide_up(flat.count, flat.rounds * SB_WARPS * WARP_ELEMENTS), job,
                           flat)
               : launch_strided(job, common, plain, 0);
}

const sb_cuda_entry entry = {sizeof entry, nullptr, launch_elements};

} // namespace

SB_REGISTER_FLAGGED_KERNEL(SB_FORM_ELEMENTS, SB_OP_FLAGS, entry);
