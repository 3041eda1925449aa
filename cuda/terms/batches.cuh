/* How a warp gets the arguments of element-wise losses.
 *
 * It copies a batch of steps of every argument to shared memory, with all copies of dense ones in
 * flight at once, and works from there. So one kernel serves every layout and mix of types. */
#include <cuda_pipeline_primitives.h>

#include "cursor.cuh"

namespace {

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

} // namespace
