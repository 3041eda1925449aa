/* How a warp moves the data of element-wise losses.
 *
 * It copies a batch of steps of every argument to shared memory, with all copies in flight at once,
 * and works from there. So one kernel serves every layout and mix of types, and no register waits
 * for memory. */
#include <cuda_pipeline_primitives.h>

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

SB_DEVICE void copy_dense(const term_job &job, const stream &from, int64_t first, char *room) {
    constexpr int ROUND = SB_WARP * CHUNK, ROUNDS = 4;
    const int own = lane_of_thread() * CHUNK, bytes = job.batch * from.staged_size;
    const char *source = from.data + first * from.staged_size + own;
    char *target = room + from.place + own;
    int at = 0;
#pragma unroll 1
    for (; at + ROUNDS * ROUND <= bytes; at += ROUNDS * ROUND) {
        SB_UNROLL
        for (int ahead = 0; ahead < ROUNDS * ROUND; ahead += ROUND) {
            __pipeline_memcpy_async(target + at + ahead, source + at + ahead, CHUNK);
        }
    }
#pragma unroll 1
    for (; at + own < bytes; at += ROUND) {
        __pipeline_memcpy_async(target + at, source + at, CHUNK);
    }
}

/* The first `count` elements of a pack, which may lie in several lines. */
SB_DEVICE void gather_singly(const term_job &job, int arg, cursor from, int64_t index, int count,
                             char *target) {
    const stream &given = job.streams[arg];
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        if (given.type == SB_OWN_TYPE) {
            __pipeline_memcpy_async(target + i * sizeof(sb_real), from.at, sizeof(sb_real));
        } else if (given.kind == SCATTERED) {
            reinterpret_cast<sb_real *>(target)[i] = sb_read_as<sb_real>(given.type, from.at);
        } else if (given.staged_size == 2) {
            reinterpret_cast<uint16_t *>(target)[i] = *reinterpret_cast<uint16_t *>(from.at);
        } else {
            target[i] = *from.at;
        }
        if (!from.step(job, arg)) {
            from.seek(job, arg, index + i + 1);
        }
    }
}

/* A scattered pack within one line. Returns false for a type that is too rare for such haste. */
SB_DEVICE bool gather_at_once(int type, const char *source, int64_t stride, char *target) {
    const auto convert = [&](int known_type) {
        sb_real values[PACK];
        SB_UNROLL
        for (int i = 0; i < PACK; i++) {
            const char *at = source + i * stride;
            const uint16_t *half = reinterpret_cast<const uint16_t *>(at);
            values[i] = known_type == SB_BOOL    ? *at != 0
                        : known_type == SB_INT64 ? sb_real(sb_read_double(SB_INT64, at))
                        : type == SB_FLOAT16     ? sb_from_float16(*half)
                                                 : sb_from_bfloat16(*half);
        }
        sb_store_pack(SB_OWN_TYPE, target, values);
    };
    if (type == SB_OWN_TYPE && stride == 0) { /* copies from one address would take turns */
        const sb_real value = *reinterpret_cast<const sb_real *>(source);
        const sb_real values[] = {value, value, value, value};
        sb_store_pack(SB_OWN_TYPE, target, values);
    } else if (type == SB_OWN_TYPE) {
        SB_UNROLL
        for (int i = 0; i < PACK; i++) {
            __pipeline_memcpy_async(target + i * sizeof(sb_real), source + i * stride,
                                    sizeof(sb_real));
        }
    } else if (sb_is_half(type)) {
        convert(type == SB_FLOAT16 ? SB_FLOAT16 : SB_BFLOAT16);
    } else if (type == SB_BOOL) {
        convert(SB_BOOL);
    } else if (type == SB_INT64) {
        convert(SB_INT64);
    } else {
        return false;
    }
    return true;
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

SB_DEVICE void gather(const term_job &job, int arg, int64_t first, int count, char *room) {
    const stream &given = job.streams[arg];
    char *target = room + given.place;
    if (given.kind == IN_PACKS) {
        visit_packs(job, arg, first, count, [&](cursor from, int at) {
            /* Unlike a whole chunk, a half goes through the first-level cache. Without that, all
             * multiprocessors would queue for the few lines of a broadcast tensor. */
            char *own = target + at * given.staged_size;
            __pipeline_memcpy_async(own, from.at, CHUNK / 2);
            if (given.staged_size == sizeof(sb_real)) {
                __pipeline_memcpy_async(own + CHUNK / 2, from.at + CHUNK / 2, CHUNK / 2);
            }
        });
        return;
    }
    visit_packs(job, arg, first, count, [&](cursor from, int at) {
        const bool in_line = given.kind == SCATTERED && min(from.left, count - at) >= PACK;
        char *own = target + at * given.staged_size;
        if (!in_line || !gather_at_once(given.type, from.at, job.axes[0].stride[arg], own)) {
            gather_singly(job, arg, from, first + at, min(count - at, PACK), own);
        }
    });
}

/* Past `count`, the room keeps whatever it held. */
SB_DEVICE void stage_batch(const term_job &job, int64_t first, int count, char *room) {
    const bool whole = count == job.batch;
    __syncwarp();
#pragma unroll 1
    for (int arg = 0; arg < job.staged_args && whole; arg++) {
        if (job.streams[arg].kind == DENSE) {
            copy_dense(job, job.streams[arg], first, room);
        }
    }
#pragma unroll 1
    for (int arg = 0; arg < job.staged_args && !(job.all_dense && whole); arg++) {
        if (job.streams[arg].kind >= (whole ? IN_PACKS : DENSE)) {
            gather(job, arg, first, count, room);
        }
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
}

SB_DEVICE void load_step(int type, const char *source, sb_real (&values)[OWN]) {
    sb_load_pack(type, source, values);
    sb_load_pack(type, source + SB_TERM_RUN * sb_packed_size(type), values + PACK);
}

SB_DEVICE void fill_step(sb_real uniform, sb_real (&values)[OWN]) {
    for (sb_real &value : values) {
        value = uniform;
    }
}

SB_DEVICE void store_step(int type, char *target, const sb_real (&values)[OWN]) {
    sb_store_pack(type, target, values);
    sb_store_pack(type, target + SB_TERM_RUN * sb_packed_size(type), values + PACK);
}

/* Of a thread's elements in a step, how far number i lies from the first. */
SB_DEVICE int distance_to(int i) {
    return i / PACK * SB_TERM_RUN + i % PACK;
}

/* A thread's elements of the step in which its first is number `at` of the batch. */
SB_DEVICE void read_step(const stream &from, sb_real uniform, const char *room, int at,
                         sb_real (&values)[OWN]) {
    const char *source = room + from.place + at * from.staged_size;
    if (from.staged_type == SB_OWN_TYPE) {
        load_step(SB_OWN_TYPE, source, values);
    } else if (SB_BITS == 32 && from.staged_type == SB_BFLOAT16) {
        load_step(SB_BFLOAT16, source, values);
    } else if (SB_BITS == 32 && from.staged_type == SB_FLOAT16) {
        load_step(SB_FLOAT16, source, values);
    } else if (from.staged_type == SB_BOOL) {
        SB_UNROLL
        for (int i = 0; i < OWN; i++) {
            values[i] = source[distance_to(i)] ? 1 : 0;
        }
    } else {
        fill_step(uniform, values);
    }
}

struct pack {
    sb_real values[PACK];
};

__device__ __noinline__ void scatter_pack(const term_job &job, int output, int64_t index,
                                          pack results) {
    const stream &to = job.streams[output];
    cursor place;
    place.seek(job, output, index);
    if (to.kind != SCATTERED && index + PACK <= job.count) {
        sb_store_pack(to.type, place.at, results.values);
        return;
    }
#pragma unroll 1
    for (int i = 0; i < PACK && index < job.count; i++) {
        sb_write_result(sb_type(to.type), place.at, sb_as_word(results.values[0]));
        SB_UNROLL
        for (int later = 1; later < PACK; later++) {
            results.values[later - 1] = results.values[later];
        }
        index++;
        if (!place.step(job, output)) {
            place.seek(job, output, index);
        }
    }
}

/* `whole`: no element of the step lies past the end. */
SB_DEVICE void write_step(const term_job &job, int output, int64_t index, bool whole,
                          const sb_real (&values)[OWN]) {
    const stream &to = job.streams[output];
    const auto write_as = [&](int type) {
        store_step(type, to.data + index * sb_packed_size(type), values);
    };
    if (to.kind != DENSE || !whole) {
        pack packs[2];
        memcpy(packs, values, sizeof packs);
        scatter_pack(job, output, index, packs[0]);
        scatter_pack(job, output, index + SB_TERM_RUN, packs[1]);
    } else if (output == SB_TERM_LOSS || !sb_is_half(to.type)) {
        write_as(SB_OWN_TYPE);
    } else if (to.type == SB_BFLOAT16) {
        write_as(SB_BFLOAT16);
    } else {
        write_as(SB_FLOAT16);
    }
}

} // namespace
