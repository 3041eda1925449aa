/* The sums of drivers/term_job.h, up to those of a block. */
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

/* The warps meet in their buffers, since a block may have no further shared memory. */
SB_DEVICE void leave_sums(const term_job &job, double (&sums)[SB_TOTALS],
                          char (*buffers)[BUFFER_BYTES]) {
    sb_team_sum(SB_WARP, sums);
    __syncwarp();
    if (threadIdx.x % SB_WARP == 0) {
        memcpy(__builtin_assume_aligned(buffers[threadIdx.x / SB_WARP], CHUNK), sums, sizeof sums);
    }
    __syncthreads();
    if (threadIdx.x >= SB_WARP) {
        return;
    }
    memcpy(sums, __builtin_assume_aligned(buffers[threadIdx.x % SB_WARPS], CHUNK), sizeof sums);
    sb_team_sum(SB_WARPS, sums);
    if (threadIdx.x == 0) {
        job.totals.leave(blockIdx.x, sums);
    }
    job.totals.close();
}

} // namespace
