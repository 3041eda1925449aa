/* Finds a warp's elements in tensors of any layout. */
#pragma once

#include "job.cuh"

namespace {

SB_DEVICE int lane_of_thread() {
    return threadIdx.x % SB_WARP;
}

/* Follows one tensor along the loop, for a batch at most. */
struct cursor {
    char *at;
    int left, lines_left; /* to the ends of the two fastest axes, up to FAR */

    /* Where this returns false, the caller must seek. */
    __device__ __forceinline__ bool take(const term_job &job, const stream &of, const leap &ahead) {
        at += ahead.bytes;
        left -= ahead.columns;
        lines_left -= ahead.lines;
        if (left <= 0) {
            at += of.wrap;
            left += job.line;
            lines_left--;
        }
        return lines_left > 0;
    }
};

/* Finds an element; or with `fastest` as 1, the start of a line. */
SB_DEVICE cursor seek(const term_job &job, int operand, uint64_t index, int fastest = 0) {
    cursor found = {job.streams[operand].data, FAR, FAR};
#pragma unroll 1
    for (int i = fastest; i < job.rank - 1; i++) {
        const term_axis &axis = job.axes[i];
        const uint64_t quotient = __umul64hi(index, axis.reciprocal); /* or one less */
        uint64_t rest = index - quotient * axis.extent;
        index = quotient + (rest >= axis.extent);
        rest -= rest >= axis.extent ? axis.extent : 0;
        found.at += static_cast<int64_t>(rest) * axis.stride[operand];
        const int to_end = static_cast<int>(min(axis.extent - rest, uint64_t{FAR}));
        found.left = i == 0 ? to_end : found.left;
        found.lines_left = i == 1 ? to_end : found.lines_left;
    }
    found.at += static_cast<int64_t>(index) * job.axes[job.rank - 1].stride[operand];
    return found;
}

/* Calls move(at, address) for each of the thread's packs among `count` elements from `first` on. */
template <class Move>
SB_DEVICE void visit_packs(const term_job &job, int operand, int64_t first, int count, Move move) {
    const stream &of = job.streams[operand];
    for (int at = lane_of_thread() * PACK; at < count;) {
        cursor place = seek(job, operand, first + at);
#pragma unroll 1
        do {
            move(at, place.at);
            at += SB_TERM_RUN;
        } while (place.take(job, of, of.by_run) && at < count);
    }
}

/* Here neighbouring lanes have neighbouring elements, so that they share what sectors they can.
 * Calls move(at, addresses, left), where address i is that of element at + i * SB_WARP, provided
 * that i * SB_WARP < left. */
template <int Count, class Move>
SB_DEVICE void visit_singly(const term_job &job, int operand, int64_t first, int count, Move move) {
    const stream &of = job.streams[operand];
    for (int at = lane_of_thread(); at < count;) {
        cursor place = seek(job, operand, first + at);
#pragma unroll 1
        for (bool known = true; known && at < count;) {
            char *addresses[Count];
            if (place.left > Count * SB_WARP && at + (Count - 1) * SB_WARP < count) {
                for (char *&address : addresses) {
                    address = place.at;
                    place.at += of.by_warp.bytes;
                }
                move(at, addresses, Count * SB_WARP);
                place.left -= Count * SB_WARP;
                at += Count * SB_WARP;
                continue;
            }
            int found = 0;
            for (char *&address : addresses) {
                address = place.at;
                found += known ? SB_WARP : 0;
                known &= place.take(job, of, of.by_warp);
            }
            move(at, addresses, min(found, count - at));
            at += found;
        }
    }
}

} // namespace
