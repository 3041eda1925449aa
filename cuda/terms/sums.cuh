/* The sums of drivers/term_job.h. Each block leaves its own in the workspace, and one more block
 * adds those. */
#include "cuda/teams.cuh"
#include "job.cuh"

namespace {

constexpr int MAX_BLOCKS = SB_MAX_SPANS / SB_WARPS;

/* Neighbouring pairs, level by level. */
template <int Count, class Value> SB_DEVICE Value add_tree(const Value *values) {
    if constexpr (Count == 1) {
        return values[0];
    } else {
        return add_tree<Count / 2>(values) + add_tree<Count / 2>(values + Count / 2);
    }
}

SB_DEVICE sb_real partial_of(const sb_real (&terms)[OWN]) {
    sb_real columns[PACK];
    SB_UNROLL
    for (int i = 0; i < PACK; i++) {
        columns[i] = terms[i] + terms[PACK + i];
    }
    return add_tree<PACK>(columns);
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
    constexpr int EACH = MAX_BLOCKS / SB_THREADS;
    double sums[SUMS];
    SB_UNROLL
    for (int sum = 0; sum < SUMS; sum++) {
        double own[EACH];
        SB_UNROLL
        for (int i = 0; i < EACH; i++) {
            const unsigned block = threadIdx.x * EACH + i;
            own[i] = job.wanted[sum] && block < job.blocks ? job.block_sums[sum][block] : 0;
        }
        sums[sum] = add_tree<EACH>(own);
    }
    sb_team_sum(SB_THREADS, sums);
    if (threadIdx.x == 0) {
        finish(job, sums[LOSSES], sums[SHARES]);
    }
}

} // namespace
