/* Gathers bad values into the caller's status tensor, and tells the host of those that fail a
 * check. A warp without any pays one vote. */
#pragma once

#include <samebits/cuda_entry.h>

#include "grid.cuh"

struct sb_status {
    unsigned long long *count, *first; /* null where the caller gave no tensor */
    volatile sb_mailbox *mailbox;      /* null unless the check is SB_CHECK_ARGUMENTS */
    uint64_t stamp;

    static sb_status of(const sb_job *job) {
        return {reinterpret_cast<unsigned long long *>(job->status),
                reinterpret_cast<unsigned long long *>(job->status + job->status_stride),
                job->mailbox, job->stamp};
    }
};

/* Keeps the lowest index and the highest cause. They share a word, to spare a register. */
struct sb_tally {
    unsigned count = 0;
    uint64_t first : 56, cause : 8;

    __device__ __forceinline__ sb_tally() : first((uint64_t{1} << 56) - 1), cause(0) {
    }

    __device__ __forceinline__ void add(uint64_t index, unsigned why = SB_CAUSE_ARGUMENT,
                                        unsigned values = 1) {
        count += values;
        first = min(uint64_t{first}, index);
        cause = max(static_cast<unsigned>(cause), why);
    }
};

/* A cleared status holds the index 0, which no minimum would replace. So the first warp to come
 * claims the count, plants its index and only then lets the others in. */
SB_DEVICE void sb_add_to_status(sb_status status, sb_tally tally) {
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

/* A fault that still waits for the host stays, since later ones often follow from it. This takes
 * plain loads and stores, as not every bus has atomics. */
SB_DEVICE void sb_post_to_mailbox(sb_status status, unsigned cause) {
    const uint64_t reported = status.mailbox->reported;
    if (sb_is_same_call(status.mailbox->posted, reported) &&
        !sb_is_same_call(status.stamp, reported)) {
        status.mailbox->posted = status.stamp | cause;
    }
}

/* For a single thread, whose tally is not empty. */
static __device__ __noinline__ void sb_report_alone(sb_status status, sb_tally tally) {
    if (status.count) {
        sb_add_to_status(status, tally);
    }
    if (status.mailbox && tally.cause != SB_CAUSE_PREDICTION) {
        sb_post_to_mailbox(status, tally.cause);
    }
}

/* Every lane of the warp must call this. */
SB_DEVICE void sb_report(sb_status status, sb_tally tally) {
    if (!__any_sync(SB_ALL_LANES, tally.count > 0)) {
        return;
    }
#pragma unroll 1
    for (int distance = 1; distance < SB_WARP; distance *= 2) {
        tally.add(__shfl_xor_sync(SB_ALL_LANES, uint64_t{tally.first}, distance),
                  __shfl_xor_sync(SB_ALL_LANES, static_cast<unsigned>(tally.cause), distance),
                  __shfl_xor_sync(SB_ALL_LANES, tally.count, distance));
    }
    if (threadIdx.x % SB_WARP == 0) {
        sb_report_alone(status, tally);
    }
}
