/* A block group: the blocks that share a long row. A cooperative launch makes them all resident, so
 * they can wait for each other. They exchange results through three buffers in the workspace, used
 * in turn: while one is written, the one before may still be read, and the next is cleared. */
#pragma once

#include "job.cuh"

namespace {

constexpr int LARGEST_GROUP = SB_THREADS;

struct exchange_buffer {
    unsigned long long counts[SB_BINS], weights[SB_BINS];
    unsigned listed;
    sb_place list[SB_LISTED];
    uint64_t messages[LARGEST_GROUP][3];
};

/* The workspace has one of these for each row, which starts as zero, and then three buffers each.
 */
struct group_barrier {
    unsigned arrivals, rest_of_sector[7];
};

constexpr size_t GROUP_WORKSPACE = sizeof(group_barrier) + 3 * sizeof(exchange_buffer);

struct block_group {
    int size, rank;
    unsigned exchanges;
    unsigned *arrivals;
    exchange_buffer *buffers;

    SB_DEVICE block_group of(const token_job &job, unsigned row) {
        group_barrier *barriers = static_cast<group_barrier *>(job.workspace);
        return {job.team, static_cast<int>(blockIdx.x - row * job.team), 0, &barriers[row].arrivals,
                reinterpret_cast<exchange_buffer *>(barriers + job.grid.steps) + size_t{row} * 3};
    }

    /* The buffer of the next exchange. From the second exchange on, its sums start as zero. */
    __device__ __forceinline__ exchange_buffer &current_buffer() const {
        return buffers[exchanges % 3];
    }

    /* Every block posts a message, and thread i gets that of block i, or else `absent`. */
    template <class Message>
    __device__ __forceinline__ Message exchange(Message own, Message absent) {
        static_assert(sizeof own <= sizeof exchange_buffer::messages[0]);
        exchange_buffer &open = current_buffer();
        exchanges++;
        if (rank == 0) {
            exchange_buffer &next = current_buffer();
            next.counts[threadIdx.x] = next.weights[threadIdx.x] = 0;
            if (threadIdx.x == 0) {
                next.listed = 0;
            }
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            *reinterpret_cast<Message *>(open.messages[rank]) = own;
            __threadfence();
            atomicAdd(arrivals, 1);
            while (*static_cast<volatile unsigned *>(arrivals) < exchanges * size) {
            }
            __threadfence();
        }
        __syncthreads();
        return threadIdx.x < size ? *reinterpret_cast<const Message *>(open.messages[threadIdx.x])
                                  : absent;
    }
};

struct bounds {
    sb_real high, low;
};

SB_DEVICE bounds block_bounds(bounds own) {
    sb_real largest[] = {own.high, -own.low};
    sb_team_reduce(SB_THREADS, largest, [](sb_real a, sb_real b) { return max(a, b); });
    return {largest[0], -largest[1]};
}

/* The greatest high and the least low of all the block group's threads. */
SB_DEVICE bounds group_bounds(block_group &blocks, bounds own) {
    own = block_bounds(own);
    return blocks.size == 1 ? own : block_bounds(blocks.exchange(own, own));
}

} // namespace
