/* Fills arrays with Philox blocks and with normals. */
#ifndef SAMEBITS_CPU_ARRAYS_DRAWS_H
#define SAMEBITS_CPU_ARRAYS_DRAWS_H

#include "lanes/lanes.h"
#include "plugins/cpu/drivers.h"

/* Each function works in whole steps, and may touch up to this many blocks past `count`. */
enum { SB_DRAW_SLACK = 32 };

typedef struct {
    uint64_t seed, stream; /* the op's tag is in the seed */
} sb_draw_key;

/* The blocks at counter, counter + 1, ... As many bytes at `upcoming` are prefetched along the way:
 * Philox leaves the memory system idle. */
enum { SB_RUN_CHAINS = SB_LANES > 1 ? 4 : 2, SB_RUN_STEP = SB_RUN_CHAINS * SB_LIMBS };
#define sb_draw_run SB_PER_BUILD(sb_draw_run)
void sb_draw_run(sb_draw_key key, uint64_t counter, int count, void *blocks, const void *upcoming);

/* Block i has its own key and the counter counters[i] | common. The arrays must be set up to the
 * next multiple of SB_SCATTERED_STEP. */
enum { SB_SCATTERED_STEP = 2 * SB_LIMBS };
#define sb_draw_scattered SB_PER_BUILD(sb_draw_scattered)
void sb_draw_scattered(const uint64_t *seeds, const uint64_t *streams, const uint64_t *counters,
                       uint64_t common, int count, void *blocks);

/* Turns each pair of words in `count` blocks into two normals, in place. */
#define sb_make_normals SB_PER_BUILD(sb_make_normals)
void sb_make_normals(void *blocks, int count);

#endif
