/* The trees of ../passes.h whose leaves are whole vectors. */
#pragma once

#include "lanes/lanes.h"

/* A tree over `count` vectors that lie `pitch` apart, into the first. */
static void fold(sb_scalar *sums, int64_t count, int64_t pitch, int64_t width) {
    for (int64_t distance = 1; distance < count; distance *= 2) {
        for (int64_t i = 0; i + distance < count; i += 2 * distance) {
            sb_scalar *left = sums + i * pitch, *right = left + distance * pitch;
            for (int64_t at = 0; at < width; at += SB_LANES) {
                sb_store(left + at, sb_load(left + at) + sb_load(right + at));
            }
        }
    }
}

/* The same tree can be made as its leaves come, on a stack of finished subtrees. */
static inline int64_t subtrees_before(int64_t leaf) {
    return __builtin_popcountll((uint64_t)leaf);
}

/* How many of those a leaf joins. */
static inline int joins_of(int64_t leaf, int64_t count) {
    return leaf + 1 < count ? __builtin_ctzll(~(uint64_t)leaf) : (int)subtrees_before(leaf);
}
