/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), and the layout of its counter. */
#pragma once

#include "target.h"

/* A limb is 32 bits for each of SB_LIMBS blocks. SIMD keeps them in 64-bit lanes, because its wide
 * multiply reads the low half of those; the high halves hold junk. */
#if SB_LANES == 1
#define SB_LIMBS 1
typedef uint32_t sb_limb;
typedef uint64_t sb_limb_pair;
#else
#define SB_LIMBS (SB_REGISTER_BITS / 64)
typedef uint64_t sb_limb __attribute__((vector_size(SB_REGISTER_BITS / 8)));
typedef sb_limb sb_limb_pair;
#endif

/* A counter, a block of random bits or a key. */
typedef struct {
    sb_limb limb[4];
} sb_block;

enum {
    SB_ATTEMPT_SHIFT = 48,
    SB_LAST_ATTEMPT = 4095,
    SB_SUB_DRAW_SHIFT = 60,
    SB_KEY_SUB_DRAW = 15, /* kept for deriving keys */
    SB_PHILOX_ROUNDS = 10
};

/* The low half of the counter; the key's stream is the high half. */
SB_INLINE uint64_t sb_counter(uint64_t block, int attempt, int sub_draw) {
    return block | (uint64_t)attempt << SB_ATTEMPT_SHIFT | (uint64_t)sub_draw << SB_SUB_DRAW_SHIFT;
}

SB_INLINE sb_limb sb_splat_limb(uint32_t value) {
    const sb_limb zero = {0};
    return zero + value;
}

SB_INLINE sb_limb_pair sb_multiply_wide(sb_limb limb, uint32_t factor) {
#if defined(SB_ISA_AVX512)
    return (sb_limb)_mm512_mul_epu32((__m512i)limb, (__m512i)sb_splat_limb(factor));
#elif defined(SB_ISA_AVX2)
    return (sb_limb)_mm256_mul_epu32((__m256i)limb, (__m256i)sb_splat_limb(factor));
#elif defined(SB_ISA_NEON)
    return vmull_n_u32(vmovn_u64(limb), factor);
#else
    return (uint64_t)limb * factor;
#endif
}

SB_INLINE sb_limb sb_low_limb(sb_limb_pair pair) {
    return (sb_limb)pair;
}

SB_INLINE sb_limb sb_high_limb(sb_limb_pair pair) {
#if defined(SB_ISA_AVX512)
    /* A shift would compete with the multiplies for their port. */
    return (sb_limb)_mm512_shuffle_epi32((__m512i)pair, _MM_PERM_CDAB);
#else
    return (sb_limb)(pair >> 32);
#endif
}

SB_INLINE sb_limb_pair sb_join_limbs(sb_limb low, sb_limb high) {
#if defined(SB_ISA_AVX512)
    return (sb_limb)_mm512_mask_shuffle_epi32((__m512i)low, 0xAAAA, (__m512i)high, _MM_PERM_CCAA);
#elif defined(SB_ISA_AVX2)
    return (sb_limb)_mm256_blend_epi32((__m256i)low, (__m256i)(high << 32), 0xAA);
#elif defined(SB_ISA_NEON)
    return (sb_limb)vtrn1q_u32((uint32x4_t)low, (uint32x4_t)high);
#else
    return low | (uint64_t)high << 32;
#endif
}

/* Half 0 or 1 of a round's key, from that half of the seed. */
SB_INLINE sb_limb sb_round_key(sb_limb seed, int half, int round) {
    const uint32_t bump = (half ? UINT32_C(0xBB67AE85) : UINT32_C(0x9E3779B9)) * (uint32_t)round;
    return seed + bump;
}

SB_INLINE sb_block sb_philox_mix(sb_block x, sb_limb key_low, sb_limb key_high) {
    const sb_limb_pair first = sb_multiply_wide(x.limb[0], 0xD2511F53);
    const sb_limb_pair second = sb_multiply_wide(x.limb[2], 0xCD9E8D57);
    const sb_block next = {{sb_high_limb(second) ^ (x.limb[1] ^ key_low), sb_low_limb(second),
                            sb_high_limb(first) ^ (x.limb[3] ^ key_high), sb_low_limb(first)}};
    return next;
}

SB_INLINE sb_block sb_philox_round(sb_block x, sb_limb seed_low, sb_limb seed_high, int round) {
    return sb_philox_mix(x, sb_round_key(seed_low, 0, round), sb_round_key(seed_high, 1, round));
}

SB_INLINE sb_block sb_philox_start(sb_block key, sb_limb counter_low, sb_limb counter_high) {
    const sb_block counter = {{counter_low, counter_high, key.limb[2], key.limb[3]}};
    return counter;
}

/* The block that `key` gives at `counter`. */
SB_INLINE sb_block sb_philox(sb_block key, sb_limb_pair counter) {
    sb_block x = sb_philox_start(key, sb_low_limb(counter), sb_high_limb(counter));
    SB_UNROLL
    for (int round = 0; round < SB_PHILOX_ROUNDS; round++) {
        x = sb_philox_round(x, key.limb[0], key.limb[1], round);
    }
    return x;
}

SB_INLINE sb_block sb_key_of_pairs(sb_limb_pair seed, sb_limb_pair stream) {
    const sb_block key = {
        {sb_low_limb(seed), sb_high_limb(seed), sb_low_limb(stream), sb_high_limb(stream)}};
    return key;
}

/* A key's words in every lane, with `tag` mixed into its seed. */
SB_INLINE sb_block sb_splat_key(const uint32_t words[4], uint64_t tag) {
    const sb_block key = {{sb_splat_limb(words[0] ^ (uint32_t)tag),
                           sb_splat_limb(words[1] ^ (uint32_t)(tag >> 32)), sb_splat_limb(words[2]),
                           sb_splat_limb(words[3])}};
    return key;
}
