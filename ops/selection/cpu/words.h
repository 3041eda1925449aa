/* The keys of a selection's batch, and runs of their random words. */
#pragma once

#include "../picks.h"

#include "plugins/cpu/arrays/draws.h"

enum { SB_TILE_BLOCKS = 256 };

typedef union {
    uint32_t narrow[4 * (SB_TILE_BLOCKS + SB_DRAW_SLACK)];
    uint64_t wide[2 * (SB_TILE_BLOCKS + SB_DRAW_SLACK)];
} sb_word_tile;

/* The blocks [first, first + count), into room for SB_DRAW_SLACK more. */
static inline void sb_draw_blocks(sb_key key, int64_t first, int64_t count, void *blocks) {
    sb_draw_run(sb_pairs_of(key), (uint64_t)first, 1, (int)count, blocks, blocks);
}

/* A slot's offset at the first step under key number `number`. */
static inline int64_t sb_offset_of_key(const sb_job *job, int64_t number, int slot) {
    const sb_axis *axes = job->loop->axes;
    int64_t offset = 0;
    for (int i = job->loop->rank - 1; i > 0; i--) {
        if (axes[i].stride[SB_SLOT_LOGICAL] == 0) {
            offset += number % axes[i].extent * axes[i].stride[slot];
            number /= axes[i].extent;
        }
    }
    return offset + number * axes[0].stride[slot];
}

static inline sb_key sb_key_numbered(const sb_job *job, int64_t number) {
    return sb_tagged_key(&job->operands[SB_SLOT_KEYS], sb_offset_of_key(job, number, SB_SLOT_KEYS),
                         job->key, job->tag);
}
