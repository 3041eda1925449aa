/* How a thread reads its elements of a step from the warp's buffer, and writes its results. */
#pragma once

#include "batches.cuh"

namespace {

/* A bfloat16 widens in one instruction, unless the compiler knows that it has only 16 bits. */
SB_DEVICE void load_run(int type, const char *source, sb_real *values) {
    if (SB_BITS == 64 || type != SB_BFLOAT16) {
        sb_load_pack(type, source, values);
        return;
    }
    const uint2 pairs = *reinterpret_cast<const uint2 *>(source);
    SB_UNROLL
    for (int i = 0; i < PACK; i++) {
        const uint32_t pair = i < 2 ? pairs.x : pairs.y;
        uint32_t bits = i % 2 ? pair & 0xFFFF0000 : pair << 16;
        asm("" : "+r"(bits));
        values[i] = sb_float_of_bits(bits);
    }
}

SB_DEVICE void load_step(int type, const char *source, sb_real (&values)[OWN]) {
    load_run(type, source, values);
    load_run(type, source + SB_TERM_RUN * sb_packed_size(type), values + PACK);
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
SB_DEVICE void read_step(const stream &from, sb_real uniform, const char *buffer, int at,
                         sb_real (&values)[OWN]) {
    const char *source = buffer + from.place + at * from.staged_size;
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

/* Of the step that starts at `first`, whose results wait in order in `staged`. */
SB_DEVICE void scatter_step(const term_job &job, int output, int64_t first, const sb_real *staged) {
    const int type = output == SB_TERM_LOSS ? SB_OWN_TYPE : job.streams[output].type;
    const int count = static_cast<int>(min(job.count - first, int64_t{SB_TERM_STEP}));
    visit_singly<PACK>(job, output, first, count, [&](int at, char **targets, int left) {
        SB_UNROLL
        for (int i = 0; i < PACK; i++) {
            const bool inside = i * SB_WARP < left;
            const sb_real value = inside ? staged[at + i * SB_WARP] : 0;
            if (inside && sb_is_half(type)) {
                *reinterpret_cast<uint16_t *>(targets[i]) =
                    sb_to_half_pair(sb_type(type), value, 0);
            } else if (inside) {
                *reinterpret_cast<sb_real *>(targets[i]) = value;
            }
        }
    });
}

/* `whole`: no element of the step that starts at `first` lies past the end. */
SB_DEVICE void write_step(const term_job &job, int output, int64_t first, bool whole, char *buffer,
                          const sb_real (&values)[OWN]) {
    const stream &to = job.streams[output];
    const int own = lane_of_thread() * PACK;
    const auto write_as = [&](int type) {
        store_step(type, to.data + (first + own) * sb_packed_size(type), values);
    };
    if (to.kind != DENSE || !whole) {
        sb_real *staged = reinterpret_cast<sb_real *>(buffer + to.place);
        __syncwarp();
        store_step(SB_OWN_TYPE, reinterpret_cast<char *>(staged + own), values);
        __syncwarp();
        scatter_step(job, output, first, staged);
    } else if (output == SB_TERM_LOSS || !sb_is_half(to.type)) {
        write_as(SB_OWN_TYPE);
    } else if (to.type == SB_BFLOAT16) {
        write_as(SB_BFLOAT16);
    } else {
        write_as(SB_FLOAT16);
    }
}

} // namespace
