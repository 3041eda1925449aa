/* Fills arrays with Philox blocks and with normals. */
#pragma once

#include "kernel/drivers/place.h"

#include "lanes/lanes.h"
#include "plugins/cpu/drivers.h"

/* Each function works in whole steps, and may touch up to this many blocks past `count`. */
enum { SB_DRAW_SLACK = 32 };

typedef struct {
    uint64_t seed, stream; /* the op's tag is in the seed */
} sb_draw_key;

static inline sb_draw_key sb_pairs_of(sb_key key) {
    return (sb_draw_key){key.words[0] | (uint64_t)key.words[1] << 32,
                         key.words[2] | (uint64_t)key.words[3] << 32};
}

/* The job's key at an offset in SB_SLOT_KEYS. */
static inline sb_draw_key sb_draw_key_at(const sb_job *job, int64_t offset) {
    return sb_pairs_of(sb_tagged_key(&job->operands[SB_SLOT_KEYS], offset, job->key, job->tag));
}

/* The blocks at counter, counter + step, ..., for a step over 0. As many bytes at `upcoming` are
 * prefetched along the way: Philox leaves the memory system idle. */
enum { SB_RUN_CHAINS = SB_LANES > 1 ? 4 : 2, SB_RUN_STEP = SB_RUN_CHAINS * SB_LIMBS };
#define sb_draw_run SB_PER_BUILD(sb_draw_run)
void sb_draw_run(sb_draw_key key, uint64_t counter, uint64_t step, int count, void *blocks,
                 const void *upcoming);

/* Block i has its own key and the counter counters[i] | common. The arrays must be set up to the
 * next multiple of SB_SCATTERED_STEP. */
enum { SB_SCATTERED_STEP = 2 * SB_LIMBS };
#define sb_draw_scattered SB_PER_BUILD(sb_draw_scattered)
void sb_draw_scattered(const uint64_t *seeds, const uint64_t *streams, const uint64_t *counters,
                       uint64_t common, int count, void *blocks);

/* Turns each pair of words in `count` blocks into two normals, in place. */
#define sb_make_normals SB_PER_BUILD(sb_make_normals)
void sb_make_normals(void *blocks, int count);
