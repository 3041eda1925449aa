/* A job's loop as a grid: any thread can find any step's offsets from its number. */
#pragma once

#include "kernel/kernel.h"

#include <samebits/cuda_entry.h>

#define SB_DEVICE static __device__ __forceinline__

constexpr int SB_WARP = 32;
constexpr int SB_THREADS = 256, SB_WARPS = SB_THREADS / SB_WARP; /* in a block */
constexpr unsigned SB_ALL_LANES = 0xFFFFFFFF;

template <int Slots>
static void sb_copy_operands(const sb_job *job, sb_operand (&operands)[Slots]) {
    memcpy(operands, job->operands, sizeof operands);
    for (sb_operand &operand : operands) {
        operand.has_domain &= operand.data != nullptr; /* the registry has judged the scalars */
    }
}

template <int Slots> struct sb_grid_axes {
    struct axis {
        uint64_t steps;
        uint64_t reciprocal; /* (2^64 - 1) / steps */
        int64_t stride[Slots];
    };

    int rank;
    uint64_t steps;
    axis axes[SB_MAX_RANK + 2]; /* a loop's, and one for split() */

    /* The job must not be empty. */
    void set(const sb_job *job) {
        rank = job->loop->rank;
        steps = static_cast<uint64_t>(job->loop->count);
        for (int i = 0; i < rank; i++) {
            axes[i].steps = static_cast<uint64_t>(job->loop->axes[i].extent);
            axes[i].reciprocal = UINT64_MAX / axes[i].steps;
            memcpy(axes[i].stride, job->loop->axes[i].stride, sizeof axes[i].stride);
        }
    }

    /* Gives an axis another number of steps; the caller sets their strides. */
    void resize(int i, uint64_t new_steps) {
        steps = steps / axes[i].steps * new_steps;
        axes[i].steps = new_steps;
        axes[i].reciprocal = UINT64_MAX / new_steps;
    }

    /* Makes two axes of one: groups of `group` steps, and the first `lanes` steps of each. */
    void split(int i, uint64_t group, uint64_t lanes) {
        const uint64_t groups = (axes[i].steps + group - 1) / group;
        memmove(&axes[i + 1], &axes[i], (rank++ - i) * sizeof(axis));
        resize(i + 1, lanes);
        steps *= groups;
        axes[i].steps = groups;
        axes[i].reciprocal = UINT64_MAX / groups;
        for (int64_t &stride : axes[i].stride) {
            stride *= static_cast<int64_t>(group);
        }
    }

    /* The compiler drops the sums of slots that the caller never reads. */
    __device__ __forceinline__ void locate(uint64_t step, int64_t (&offsets)[Slots]) const {
        if (steps <= UINT32_MAX) {
            locate_as(static_cast<uint32_t>(step), offsets);
        } else {
            locate_as(step, offsets);
        }
    }

  private:
    /* Either estimate is the quotient or one less. */
    SB_DEVICE uint32_t estimate(uint32_t step, uint64_t reciprocal) {
        return __umulhi(step, static_cast<uint32_t>(reciprocal >> 32));
    }

    SB_DEVICE uint64_t estimate(uint64_t step, uint64_t reciprocal) {
        return __umul64hi(step, reciprocal);
    }

    template <class Index>
    __device__ __forceinline__ void locate_as(Index step, int64_t (&offsets)[Slots]) const {
        SB_UNROLL
        for (int slot = 0; slot < Slots; slot++) {
            offsets[slot] = 0;
        }
#pragma unroll 1
        for (int i = rank - 1; i > 0; i--) {
            const Index extent = static_cast<Index>(axes[i].steps);
            const Index quotient = estimate(step, axes[i].reciprocal);
            const Index rest = step - quotient * extent;
            move(axes[i], rest >= extent ? rest - extent : rest, offsets);
            step = quotient + (rest >= extent);
        }
        move(axes[0], step, offsets);
    }

    template <class Index>
    SB_DEVICE void move(const axis &along, Index position, int64_t (&offsets)[Slots]) {
        SB_UNROLL
        for (int slot = 0; slot < Slots; slot++) {
            offsets[slot] += static_cast<int64_t>(position) * along.stride[slot];
        }
    }
};

template <int Slots> struct sb_grid : sb_grid_axes<Slots> {
    sb_operand operands[Slots];

    void set(const sb_job *job) {
        sb_grid_axes<Slots>::set(job);
        sb_copy_operands(job, operands);
    }
};

SB_INLINE uint64_t sb_divide_up(uint64_t count, uint64_t size) {
    return (count + size - 1) / size;
}

SB_DEVICE uint64_t sb_thread_number() {
    return uint64_t{blockIdx.x} * SB_THREADS + threadIdx.x;
}

/* Asks the second-level cache for an address. */
SB_DEVICE void sb_prefetch(const char *at) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
}

static inline int sb_fill_bytes(const sb_job *job, void *target, int byte, size_t size) {
    return cudaMemsetAsync(target, byte, size, static_cast<cudaStream_t>(job->stream));
}

template <class Params>
static int sb_launch(void (*kernel)(Params), uint64_t blocks, const sb_job *job, Params &params) {
    if (blocks > INT32_MAX) {
        return cudaErrorInvalidConfiguration;
    }
    void *arguments[] = {&params};
    return blocks == 0 ? cudaSuccess
                       : cudaLaunchKernel(reinterpret_cast<void *>(kernel),
                                          dim3(static_cast<unsigned>(blocks)), dim3(SB_THREADS),
                                          arguments, 0, static_cast<cudaStream_t>(job->stream));
}
