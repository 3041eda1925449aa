/* A uniform on (0, 1] that depends on an id and the seeds alone. Both seeds' draws are turned into
 * normals and rotated into each other, as for the batch dependency of DGL's GraphBolt. */
#pragma once

#include "kernel/kernel.h"

/* GraphBolt calls curand_init(999961, seed, id), and takes the next word. */
enum { GRAPHBOLT_KEY = 999961 };

SB_INLINE sb_word word_of_id(sb_word64 id, sb_word64 seed) {
    union {
        sb_word64 lanes;
        sb_limb_pair part[SB_LANES / SB_LIMBS];
    } ids = {id}, seeds = {seed}, words;
    SB_UNROLL
    for (int i = 0; i < SB_LANES / SB_LIMBS; i++) {
        const sb_block key = sb_key_of_pairs(sb_splat_limb(GRAPHBOLT_KEY), seeds.part[i]);
        const sb_block block = sb_philox(key, ids.part[i] >> 2);
        const sb_limb_pair later = 0 - (ids.part[i] >> 1 & 1);
        const sb_limb_pair pair = (sb_join_limbs(block.limb[0], block.limb[1]) & ~later) |
                                  (sb_join_limbs(block.limb[2], block.limb[3]) & later);
        words.part[i] = pair >> (ids.part[i] << 5 & 32);
    }
    return sb_narrow_word(words.lanes);
}

SB_INLINE sb_real uniform_of_word(sb_word word) {
    return sb_fma(SB_CONVERT(word, sb_real), sb_const(0x1p-32), sb_const(0x1p-33));
}

/* The upper half of the words mirrors the lower, so that both tails are equally fine. */
SB_INLINE sb_real normal_of_word(sb_word word) {
    const sb_word nearer = word ^ (0 - (word >> 31));
    return sb_flip_sign(sb_normal_quantile(uniform_of_word(nearer)), word);
}

/* For |z| <= 9, where it stays above 0. */
SB_INLINE sb_real normal_cdf(sb_real z) {
    const sb_real x = sb_abs(z) * sb_const(0x1.6a09e667f3bcdp-1);
    const sb_real tail = sb_erfcx(x) * sb_moderate_exp(z * z * sb_const(-0.5)) * sb_const(0.5);
    return sb_select(z > 0, 1 - tail, tail);
}

/* Two equal seeds are one seed. */
SB_INLINE sb_real effective_r(sb_word64 seed, sb_word64 seed2, sb_real r) {
    const sb_word64 difference = seed ^ seed2;
    return sb_select(sb_narrow_word(difference | difference >> 32) == 0, sb_const(0), r);
}

/* `r` comes from effective_r(). */
SB_INLINE sb_real uniform_of_id(sb_word64 id, sb_word64 seed, sb_word64 seed2, sb_real r) {
    const sb_word first = word_of_id(id, seed);
    if (!sb_any(r > 0)) {
        return uniform_of_word(first);
    }
    const sb_word second = word_of_id(id, seed2);
    const sb_real cosine = sb_sin_pi((1 - r) * sb_const(0.5)), sine = sb_sin_pi(r * sb_const(0.5));
    const sb_real z = sb_fma(cosine, normal_of_word(first), sine * normal_of_word(second));
    return sb_select(r == 0, uniform_of_word(first),
                     sb_select(r == 1, uniform_of_word(second), normal_cdf(z)));
}
