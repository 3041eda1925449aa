/* The keys of a selection's batch. */
#pragma once

#include "../picks.h"

#include "cuda/grid.cuh"

struct sb_keyed_grid {
    using offsets = int64_t[SB_SLOT_OUTPUT + 1];

    sb_key key;
    uint64_t tag;
    sb_batch batch;
    sb_grid<SB_SLOT_OUTPUT + 1> grid;

    void set(const sb_job *job) {
        key = job->key;
        tag = job->tag;
        batch = sb_batch_of(job);
        grid.set(job);
    }

    __device__ __forceinline__ sb_key key_at(int64_t offset) const {
        return sb_tagged_key(&grid.operands[SB_SLOT_KEYS], offset, key, tag);
    }

    /* A slot's offset at the first step under key number `number`. */
    __device__ __forceinline__ int64_t offset_of_key(uint64_t number, int slot) const {
        offsets at;
        grid.locate(number * batch.each, at);
        return at[slot];
    }

    __device__ __forceinline__ sb_key key_numbered(uint64_t number) const {
        return key_at(offset_of_key(number, SB_SLOT_KEYS));
    }

    __device__ __forceinline__ char *output() const {
        return grid.operands[SB_SLOT_OUTPUT].data;
    }
};

/* A region's origin, once its shift is read. */
struct sb_origin {
    int64_t unshifted;
    sb_shift shift;

    void set(const sb_job *job) {
        unshifted = job->origin;
        shift.rank = 0;
        if (job->shift) {
            shift = *job->shift;
        }
    }

    /* False where the part would leave the full tensor. */
    __device__ __forceinline__ bool read(int64_t &origin) const {
        origin = unshifted;
        return shift.rank == 0 || sb_apply_shift(&shift, &origin);
    }
};
