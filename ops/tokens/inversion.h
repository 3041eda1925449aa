/* Version 1 of categorical draws by inversion. Let W be the weight that the law keeps, and u the
 * low 64 bits of the Philox block of the row's logical index. The token is the first class at which
 * the running weight, in index order, passes floor(u W / 2^64). */
#pragma once

#include "law.h"

/* The running weight to pass. The key has the op's tag already. */
SB_INLINE uint64_t sb_draw_target(sb_key key, int64_t logical, uint64_t total) {
    const sb_limb_pair zero = {0};
    const sb_block block = sb_philox(sb_splat_key(key.words, 0), zero + (uint64_t)logical);
    const sb_limb_pair words = sb_join_limbs(block.limb[0], block.limb[1]);
    uint64_t word = 0;
    memcpy(&word, &words, sizeof word);
    return (uint64_t)((unsigned __int128)word * total >> 64);
}
