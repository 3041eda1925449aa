/* How a thread reads its elements of a step from the warp's room, and writes its results. */
#include "batches.cuh"

namespace {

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
