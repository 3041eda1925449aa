/* A job of element-wise losses on the device, and how a warp moves its data.
 *
 * A warp copies a batch of steps of every argument to shared memory, with all copies in flight at
 * once, and works from there. So one kernel serves every layout and mix of types, and no register
 * waits for memory. */
#include <cuda_pipeline_primitives.h>
#include <samebits/drivers/term_job.h>

#include "packs.cuh"
#include "status.cuh"

namespace {

constexpr int PACK = SB_PER_BLOCK, OWN = 2 * PACK; /* a thread's elements in a run and in a step */
constexpr int CHUNK = 16;                          /* bytes in the widest copy */
constexpr int ROOM = 6144; /* bytes for a warp, with which a block has all that it may */
static_assert(SB_TERM_ARGS * SB_TERM_STEP * sizeof(sb_real) <= ROOM, "a step must fit");
constexpr int FAR = 1 << 30; /* more elements than any batch has */
enum { LOSSES, SHARES, SUMS };

enum access : int {
    ABSENT,
    UNIFORM,  /* one value for all elements */
    DENSE,    /* aligned and adjacent from first to last */
    IN_PACKS, /* so is each line, which holds whole packs */
    SCATTERED
};

struct stream {
    char *data;
    access kind;
    int type;
    int staged_type, staged_size; /* scattered elements are converted on the way in */
    int place;                    /* in a warp's room */
    sb_real scalar;
    int64_t leap, wrap; /* bytes for a run, and more where that passes the end of a line */
};

struct term_axis {
    uint64_t extent, reciprocal; /* (2^64 - 1) / extent */
    int64_t stride[SB_TERM_OPERANDS];
};

/* Where the kernels of one job meet. */
struct term_workspace {
    double denominator;
    sb_divisor divisor;
};

struct term_job {
    int64_t count, span;
    int batch; /* elements */
    int reduction;
    bool by_target, weights_only, wanted[SUMS];
    int staged_args; /* no later one is staged */
    bool all_dense;  /* of those */
    int plain_type;  /* of both inputs and of dense outputs, or else SB_TYPE_COUNT */
    sb_real lowest, highest;
    term_workspace plain;
    const term_workspace *summed; /* replaces it, where not null */
    term_workspace *workspace;
    double *block_sums[SUMS];
    unsigned blocks;
    char *reduced;
    sb_status status;
    stream streams[SB_TERM_OPERANDS];
    int line, run_columns, run_lines; /* a line's length up to FAR, and a run in those terms */
    int rank;
    term_axis axes[SB_MAX_RANK + 1]; /* fastest first */
};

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
    if (type == SB_OWN_TYPE) {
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
            if (given.staged_size == sizeof(sb_real)) {
                __pipeline_memcpy_async(target + at * sizeof(sb_real), from.at, CHUNK);
            } else {
                __pipeline_memcpy_async(target + at * 2, from.at, CHUNK / 2);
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
        for (sb_real &value : values) {
            value = uniform;
        }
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

access access_for(const sb_job *job, int slot, bool is_arg) {
    const sb_loop *loop = job->loop;
    const sb_operand &operand = job->operands[slot];
    const sb_axis &line = loop->axes[loop->rank - 1];
    const bool linear = sb_is_linear(loop, slot);
    const bool packable = operand.type == SB_OWN_TYPE || sb_is_half(operand.type);
    if (linear && line.stride[slot] == 0 && is_arg) {
        return UNIFORM;
    }
    if (linear && (packable || operand.type == SB_BOOL) &&
        line.stride[slot] == sb_type_size(sb_type(operand.type)) &&
        reinterpret_cast<uintptr_t>(operand.data) % CHUNK == 0) {
        return DENSE;
    }
    return packable && line.extent % PACK == 0 &&
                   sb_moves_in_packs(job, slot, line.stride[slot], loop->rank - 1)
               ? IN_PACKS
               : SCATTERED;
}

stream stream_for(const sb_job *job, const sb_term_call &call, int operand) {
    const int slot = call.slots[operand];
    stream made{nullptr, ABSENT, 0, SB_TYPE_COUNT, 0, 0, 0};
    if (slot == SB_NO_SLOT) {
        made.scalar = operand < SB_TERM_ARGS ? call.scalars[operand] : 0;
        return made;
    }
    made.data = job->operands[slot].data;
    made.kind = access_for(job, slot, operand < SB_TERM_ARGS);
    made.type = job->operands[slot].type;
    const sb_axis *line = &job->loop->axes[job->loop->rank - 1];
    const int64_t next_line = job->loop->rank > 1 ? line[-1].stride[slot] : 0;
    const int64_t extent = job->loop->rank > 1 ? line->extent : FAR;
    made.leap = SB_TERM_RUN % extent * line->stride[slot] + SB_TERM_RUN / extent * next_line;
    made.wrap = next_line - extent * line->stride[slot];
    if (made.kind != UNIFORM) {
        made.staged_type = made.kind == SCATTERED ? SB_OWN_TYPE : made.type;
        made.staged_size = sb_type_size(sb_type(made.staged_type));
    }
    return made;
}

int plain_type_of(const stream *streams) {
    const int type = streams[SB_TERM_PRED].staged_type;
    const stream &target = streams[SB_TERM_TARGET], &gradient = streams[SB_TERM_GRADIENT];
    const bool plain =
        type != SB_BOOL && (target.kind == ABSENT || target.staged_type == type) &&
        streams[SB_TERM_LOSS].kind <= DENSE &&
        (gradient.kind == ABSENT || (gradient.kind == DENSE && gradient.type == type));
    return plain ? type : SB_TYPE_COUNT;
}

/* Sets the streams and the batch, for a pass over all arguments or over the weights alone. */
void describe_streams(const sb_job *job, const sb_term_call &call, term_job &out) {
    int bytes = 0; /* for an element */
    for (int operand = 0; operand < SB_TERM_OPERANDS; operand++) {
        const bool used = !out.weights_only || operand == SB_TERM_WEIGHT;
        out.streams[operand] = used ? stream_for(job, call, operand) : stream{};
        bytes += operand < SB_TERM_ARGS ? out.streams[operand].staged_size : 0;
    }
    out.batch = SB_SHORTEST_SPAN;
    while (2 * out.batch <= out.span && 2 * out.batch * max(bytes, 1) <= ROOM) {
        out.batch *= 2;
    }
    while (out.batch * bytes > ROOM) {
        out.batch /= 2;
    }
    out.plain_type = plain_type_of(out.streams);
    out.all_dense = true;
    out.staged_args = 0;
    for (int arg = 0, place = 0; arg < SB_TERM_ARGS; arg++) {
        out.streams[arg].place = place;
        place += out.batch * out.streams[arg].staged_size;
        out.staged_args = out.streams[arg].kind >= DENSE ? arg + 1 : out.staged_args;
        out.all_dense &= out.streams[arg].kind <= DENSE;
    }
}

void describe_axes(const sb_loop *loop, const sb_term_call &call, term_job &out) {
    out.rank = loop->rank;
    out.line = loop->rank > 1
                   ? static_cast<int>(min(loop->axes[loop->rank - 1].extent, int64_t{FAR}))
                   : FAR;
    out.run_columns = SB_TERM_RUN % out.line;
    out.run_lines = SB_TERM_RUN / out.line;
    for (int i = 0; i < loop->rank; i++) {
        const sb_axis &axis = loop->axes[loop->rank - 1 - i];
        out.axes[i].extent = static_cast<uint64_t>(axis.extent);
        out.axes[i].reciprocal = UINT64_MAX / out.axes[i].extent;
        for (int operand = 0; operand < SB_TERM_OPERANDS; operand++) {
            out.axes[i].stride[operand] = axis.stride[call.slots[operand]];
        }
    }
}

} // namespace
