/* The sums of drivers/term_job.h. Each block leaves its own in the workspace, and one more block
 * adds those. */
#pragma once

#include "cuda/pairwise.cuh"
#include "job.cuh"

namespace {

template <class Sum> SB_DEVICE Sum add_terms(const sb_real (&terms)[OWN]) {
    Sum columns[PACK];
    SB_UNROLL
    for (int i = 0; i < PACK; i++) {
        columns[i] = static_cast<Sum>(terms[i]) + static_cast<Sum>(terms[PACK + i]);
    }
    return sb_add_tree<PACK>(columns);
}

SB_DEVICE double partial_of(const sb_real (&terms)[OWN]) {
    const sb_real partial = add_terms<sb_real>(terms);
    if (__builtin_expect(!sb_is_finite(partial), false)) {
        return add_terms<double>(terms);
    }
    return partial;
}

/* One thread calls this, with the sums over all elements that the job wants. */
__device__ __noinline__ void finish(const term_job &job, double losses, double shares) {
    if (job.weights_only) {
        *job.workspace = {shares, sb_divisor_of(shares)};
        return;
    }
    const double known = job.summed ? job.summed->denominator : job.plain.denominator;
    *reinterpret_cast<sb_real *>(job.reduced) =
        sb_reduced_loss(losses, job.wanted[SHARES] ? shares : known);
}

/* The warps meet in their rooms, since a block may have no further shared memory. */
SB_DEVICE void leave_sums(const term_job &job, double (&sums)[SUMS], char (*rooms)[ROOM]) {
    sb_team_sum(SB_WARP, sums);
    __syncwarp();
    if (threadIdx.x % SB_WARP == 0) {
        memcpy(__builtin_assume_aligned(rooms[threadIdx.x / SB_WARP], CHUNK), sums, sizeof sums);
    }
    __syncthreads();
    if (threadIdx.x >= SB_WARP) {
        return;
    }
    memcpy(sums, __builtin_assume_aligned(rooms[threadIdx.x % SB_WARPS], CHUNK), sizeof sums);
    sb_team_sum(SB_WARPS, sums);
    if (threadIdx.x == 0 && gridDim.x == 1) {
        finish(job, sums[LOSSES], sums[SHARES]);
    } else if (threadIdx.x == 0) {
        job.block_sums[LOSSES][blockIdx.x] = sums[LOSSES];
        job.block_sums[SHARES][blockIdx.x] = sums[SHARES];
    }
}

__global__ void __launch_bounds__(SB_THREADS) total_kernel(const __grid_constant__ term_job job) {
    double sums[SUMS];
    SB_UNROLL
    for (int sum = 0; sum < SUMS; sum++) {
        sums[sum] = job.wanted[sum] ? sb_sum_array(job.block_sums[sum], job.blocks) : 0;
    }
    if (threadIdx.x == 0) {
        finish(job, sums[LOSSES], sums[SHARES]);
    }
}

} // namespace
