/* How a warp gets the arguments of element-wise losses.
 *
 * It copies a batch of steps of every argument to shared memory, with all copies of dense ones in
 * flight at once, and works from there. So one kernel serves every layout and mix of types. */
#pragma once

#include <cuda_pipeline_primitives.h>
#include <type_traits>

#include "cursor.cuh"

namespace {

SB_DEVICE void copy_dense(const term_job &job, const stream &from, int64_t first, char *buffer) {
    constexpr int ROUND = SB_WARP * CHUNK, ROUNDS = 4;
    const int own = lane_of_thread() * CHUNK, bytes = job.batch * from.staged_size;
    const char *source = from.data + first * from.staged_size + own;
    char *target = buffer + from.place + own;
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

/* Unlike a whole chunk, a half goes through the first-level cache. Without that, all
 * multiprocessors would queue for the few lines of a broadcast tensor. */
SB_DEVICE void gather_packs(const term_job &job, int arg, int64_t first, int count, char *buffer) {
    const stream &from = job.streams[arg];
    visit_packs(job, arg, first, count, [&](int at, const char *source) {
        char *target = buffer + from.place + at * from.staged_size;
        __pipeline_memcpy_async(target, source, CHUNK / 2);
        if (from.staged_size == sizeof(sb_real)) {
            __pipeline_memcpy_async(target + CHUNK / 2, source + CHUNK / 2, CHUNK / 2);
        }
    });
}

/* A step's loads all start before the first store waits for one. */
template <class Given, class Staged>
SB_DEVICE void gather_as(const term_job &job, int arg, int64_t first, int count, char *buffer) {
    Staged *targets = reinterpret_cast<Staged *>(buffer + job.streams[arg].place);
    constexpr int COUNT = sizeof(Given) > sizeof(sb_real) ? PACK : OWN;
    visit_singly<COUNT>(job, arg, first, count, [&](int at, char **sources, int left) {
        Given values[COUNT];
        SB_UNROLL
        for (int i = 0; i < COUNT; i++) {
            values[i] = i * SB_WARP < left ? *reinterpret_cast<const Given *>(sources[i]) : 0;
        }
        using Through = std::conditional_t<std::is_same_v<Given, Staged>, Given, double>;
        SB_UNROLL
        for (int i = 0; i < COUNT; i++) {
            if (i * SB_WARP < left) {
                targets[at + i * SB_WARP] = static_cast<Staged>(static_cast<Through>(values[i]));
            }
        }
    });
}

SB_DEVICE void gather_singly(const term_job &job, int arg, int64_t first, int count, char *buffer) {
    const stream &from = job.streams[arg];
    if (from.type == SB_OWN_TYPE) {
        gather_as<sb_real, sb_real>(job, arg, first, count, buffer);
    } else if (sb_is_half(from.type)) {
        gather_as<uint16_t, uint16_t>(job, arg, first, count, buffer);
    } else if (from.type == SB_BOOL) {
        gather_as<uint8_t, uint8_t>(job, arg, first, count, buffer);
    } else if (from.type == SB_INT64) {
        gather_as<int64_t, sb_real>(job, arg, first, count, buffer);
    } else {
        visit_singly<1>(job, arg, first, count, [&](int at, char **source, int) {
            reinterpret_cast<sb_real *>(buffer + from.place)[at] =
                sb_read_as<sb_real>(from.type, *source);
        });
    }
}

SB_DEVICE void gather_differences(const term_job &job, int64_t first, int count, char *buffer) {
#pragma unroll 1
    for (int at = lane_of_thread(); at < count; at += SB_WARP) {
        const auto read = [&](int input) {
            const stream &from = job.streams[input];
            return from.data ? sb_read_double(sb_type(from.type), seek(job, input, first + at).at)
                             : job.wide_scalars[input];
        };
        const auto staged = [&](int input) {
            return reinterpret_cast<sb_real *>(buffer + job.streams[input].place) + at;
        };
        sb_subtract_wide(read(SB_TERM_PRED), read(SB_TERM_TARGET), staged(SB_TERM_PRED),
                         staged(SB_TERM_TARGET));
    }
}

/* Past `count`, the buffer keeps whatever it held. */
SB_DEVICE void stage_batch(const term_job &job, int64_t first, int count, char *buffer) {
    const bool whole = count == job.batch;
    __syncwarp();
#pragma unroll 1
    for (int arg = 0; arg < job.staged_args && whole; arg++) {
        if (job.streams[arg].kind == DENSE) {
            copy_dense(job, job.streams[arg], first, buffer);
        }
    }
    const bool subtracts = SB_OF_DIFFERENCE && SB_BITS == 32 && job.subtracts;
    if (subtracts) {
        gather_differences(job, first, count, buffer);
    }
#pragma unroll 1
    for (int arg = subtracts ? SB_TERM_SETTING : 0;
         arg < job.staged_args && !(job.all_dense && whole); arg++) {
        if (job.streams[arg].kind == IN_PACKS) {
            gather_packs(job, arg, first, count, buffer);
        } else if (job.streams[arg].kind >= (whole ? SCATTERED : DENSE)) {
            gather_singly(job, arg, first, count, buffer);
        }
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
}

} // namespace
