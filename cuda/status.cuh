/* Gathers bad values into the caller's status tensor. */
#pragma once

#include "grid.cuh"

struct sb_status {
    unsigned long long *count, *first; /* null where the caller gave no tensor */

    static sb_status of(const sb_job *job) {
        return {reinterpret_cast<unsigned long long *>(job->status),
                reinterpret_cast<unsigned long long *>(job->status + job->status_stride)};
    }
};

struct sb_tally {
    unsigned count = 0;
    unsigned long long first = UINT64_MAX;

    __device__ __forceinline__ void add(int64_t index) {
        count++;
        first = min(first, static_cast<unsigned long long>(index));
    }
};

/* A cleared status holds the index 0, which no minimum would replace. So the first warp to come
 * claims the count, plants its index and only then lets the others in. */
static __device__ __noinline__ void sb_add_to_status(sb_status status, sb_tally tally) {
    constexpr unsigned long long CLAIMED = 0x8000C1A13ED0C0DE;
    unsigned long long seen = atomicCAS(status.count, 0, CLAIMED);
    if (seen == 0) {
        atomicExch(status.first, tally.first);
        __threadfence();
        atomicExch(status.count, tally.count);
        return;
    }
    /* Bounded, lest a count that the caller never cleared hang the device. */
    for (int waits = 0; seen == CLAIMED && waits < 1 << 24; waits++) {
        seen = atomicAdd(status.count, 0);
    }
    __threadfence();
    atomicAdd(status.count, tally.count);
    atomicMin(status.first, tally.first);
}

/* Every lane of the warp must call this. */
SB_DEVICE void sb_report(sb_status status, sb_tally tally) {
    if (!status.count || !__any_sync(SB_ALL_LANES, tally.count > 0)) {
        return;
    }
#pragma unroll 1
    for (int distance = 1; distance < SB_WARP; distance *= 2) {
        tally.count += __shfl_xor_sync(SB_ALL_LANES, tally.count, distance);
        tally.first = min(tally.first, __shfl_xor_sync(SB_ALL_LANES, tally.first, distance));
    }
    if (threadIdx.x % SB_WARP == 0) {
        sb_add_to_status(status, tally);
    }
}
