/* What the drivers of selection share. A selection has two steps, which its kernel puts together:
 * one driver makes picks, which are indices, and the gather copies what they name.
 *
 * Each such driver has a function that sizes its workspace, and one that runs it. That one takes an
 * sb_runner and returns 0, SB_REFUSED or the backend's error. No job that it sees is empty. */
#pragma once

#include "kernel/drivers/place.h"
#include "kernel/kernel.h"

#include SB_BY_BACKEND("plugins/cpu/tasks.h", "cuda/grid.cuh")

typedef SB_BY_BACKEND(sb_range_runner, void) * sb_runner;
enum { SB_REFUSED = SB_BY_BACKEND(SB_BAD_VALUE, SB_CUDA_REFUSED) };

/* The pick of a bad value. */
enum { SB_NO_PICK = -1 };

SB_INLINE int64_t sb_lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* count * size. A part can be small while its whole is vast, so this stops at a size that no one
 * can allocate, and that a few may still be added to. */
static inline size_t sb_size_of(int64_t count, int64_t size) {
    const int64_t most = INT64_C(1) << 60;
    return (size_t)(size > 0 && count > most / size ? most : count * size);
}

SB_INLINE int sb_bit_length(uint64_t x) {
#ifdef __CUDA_ARCH__
    return 64 - __clzll((long long)x);
#else
    return x ? 64 - __builtin_clzll(x) : 0;
#endif
}

SB_INLINE uint64_t sb_high_product(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
    return __umul64hi(a, b);
#else
    return (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
#endif
}

typedef struct {
    uint64_t word[2];
} sb_word_pair;

/* One Philox block, whatever the build's lanes. */
SB_INLINE sb_word_pair sb_one_block(sb_key key, uint64_t counter) {
    const sb_limb_pair zero = {0};
    const sb_block block = sb_philox(sb_splat_key(key.words, 0), zero + counter);
    const sb_limb_pair low = sb_join_limbs(block.limb[0], block.limb[1]);
    const sb_limb_pair high = sb_join_limbs(block.limb[2], block.limb[3]);
    sb_word_pair pair;
    memcpy(&pair.word[0], &low, sizeof pair.word[0]);
    memcpy(&pair.word[1], &high, sizeof pair.word[1]);
    return pair;
}

/* An element's 64-bit word on its first try. */
SB_INLINE uint64_t sb_one_word(sb_key key, uint64_t element) {
    const sb_word_pair pair = sb_one_block(key, element / 2);
    return element % 2 ? pair.word[1] : pair.word[0];
}

/* A loop runs through `keys` keys, and takes `each` steps under one before the next. */
typedef struct {
    int64_t keys, each;
} sb_batch;

static inline sb_batch sb_batch_of(const sb_job *job) {
    sb_batch batch = {1, 1};
    for (int i = 0; i < job->loop->rank; i++) {
        const sb_axis *axis = &job->loop->axes[i];
        *(axis->stride[SB_SLOT_LOGICAL] == 0 ? &batch.keys : &batch.each) *= axis->extent;
    }
    return batch;
}

/* One step of a job, as a job with a loop of its own. It points into itself. */
typedef struct {
    sb_job job;
    sb_loop loop;
} sb_subjob;

static inline void sb_start_subjob(sb_subjob *sub, const sb_job *job) {
    memcpy(&sub->job, job,
           (size_t)((const char *)&job->operands[job->slot_count] - (const char *)job));
    sub->job.loop = &sub->loop;
    sub->loop.rank = sub->loop.run_axis = 0;
    sub->loop.count = 1;
}

static inline void sb_append_axis(sb_loop *loop, const sb_axis *axis) {
    loop->run_axis = loop->rank++;
    loop->axes[loop->run_axis] = *axis;
    loop->count *= axis->extent;
}

/* Turns a job into one that writes its picks, dense and as int64, and returns their size. With a
 * `length`, each step of the loop becomes a full tensor of so many. */
static inline size_t sb_plan_picks(sb_subjob *picks, const sb_job *job, int64_t length) {
    sb_start_subjob(picks, job);
    for (int i = 0; i < job->loop->rank; i++) {
        if (job->loop->axes[i].extent > 1 || length == 0) {
            sb_append_axis(&picks->loop, &job->loop->axes[i]);
        }
    }
    if (length > 0) {
        sb_axis line = {length, {0}};
        line.stride[SB_SLOT_LOGICAL] = 1;
        sb_append_axis(&picks->loop, &line);
        picks->job.full_count = length;
    }
    int64_t size = sizeof(int64_t);
    for (int i = picks->loop.rank - 1; i >= 0; i--) {
        picks->loop.axes[i].stride[SB_SLOT_OUTPUT] = size;
        size *= picks->loop.axes[i].extent;
    }
    picks->job.type = picks->job.operands[SB_SLOT_OUTPUT].type = SB_INT64;
    return (size_t)size;
}

/* They go at the start of the workspace, and leave the rest of it to their driver. */
static inline void sb_start_picks(sb_subjob *picks, const sb_job *job, int64_t length) {
    const size_t size = sb_plan_picks(picks, job, length);
    picks->job.operands[SB_SLOT_OUTPUT].data = (char *)job->workspace;
    picks->job.workspace = (char *)job->workspace + size;
}
