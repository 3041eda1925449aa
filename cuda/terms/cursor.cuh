/* Finds a warp's elements in tensors of any layout. */
#include "job.cuh"

namespace {

/* Follows one tensor along the loop, for a batch at most. */
struct cursor {
    char *at;
    int left, lines_left; /* to the ends of the two fastest axes, up to FAR */

    __device__ __forceinline__ void seek(const term_job &job, int operand, uint64_t index) {
        at = job.streams[operand].data;
        left = lines_left = FAR;
#pragma unroll 1
        for (int i = 0; i < job.rank - 1; i++) {
            const term_axis &axis = job.axes[i];
            const uint64_t quotient = __umul64hi(index, axis.reciprocal); /* or one less */
            uint64_t rest = index - quotient * axis.extent;
            index = quotient + (rest >= axis.extent);
            rest -= rest >= axis.extent ? axis.extent : 0;
            at += static_cast<int64_t>(rest) * axis.stride[operand];
            const int to_end = static_cast<int>(min(axis.extent - rest, uint64_t{FAR}));
            left = i == 0 ? to_end : left;
            lines_left = i == 1 ? to_end : lines_left;
        }
        at += static_cast<int64_t>(index) * job.axes[job.rank - 1].stride[operand];
    }

    /* These two go on by an element and by a run. Where they return false, the caller must seek. */
    __device__ __forceinline__ bool step(const term_job &job, int operand) {
        return move(job, operand, job.axes[0].stride[operand], 1, 0);
    }

    __device__ __forceinline__ bool leap(const term_job &job, int operand) {
        return move(job, operand, job.streams[operand].leap, job.run_columns, job.run_lines);
    }

  private:
    __device__ __forceinline__ bool move(const term_job &job, int operand, int64_t bytes,
                                         int columns, int lines) {
        at += bytes;
        left -= columns;
        lines_left -= lines;
        if (left <= 0) {
            at += job.streams[operand].wrap;
            left += job.line;
            lines_left--;
        }
        return lines_left > 0;
    }
};

SB_DEVICE int lane_of_thread() {
    return threadIdx.x % SB_WARP;
}

/* Calls copy(cursor, at) for each of the thread's packs in the batch. */
template <class Copy>
SB_DEVICE void visit_packs(const term_job &job, int arg, int64_t first, int count, Copy copy) {
    for (int at = lane_of_thread() * PACK; at < count;) {
        cursor from;
        from.seek(job, arg, first + at);
#pragma unroll 1
        do {
            copy(from, at);
            at += SB_TERM_RUN;
        } while (from.leap(job, arg) && at < count);
    }
}

} // namespace
