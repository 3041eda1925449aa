/* Moving data between lanes and between types, a register at a time, for the CPU's drivers. */
#pragma once

#include "lanes.h"
#include "storage.h"

/* Which lanes of two registers are even and odd, in order; the same within each 128 bits, which
 * costs less; and the inverse of that. */
/* clang-format off */
#if SB_LANES == 16
#define SB_EVENS 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define SB_ODDS 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#define SB_FIRSTS 0, 2, 16, 18, 4, 6, 20, 22, 8, 10, 24, 26, 12, 14, 28, 30
#define SB_SECONDS 1, 3, 17, 19, 5, 7, 21, 23, 9, 11, 25, 27, 13, 15, 29, 31
#define SB_LOW_PAIRS 0, 16, 1, 17, 4, 20, 5, 21, 8, 24, 9, 25, 12, 28, 13, 29
#define SB_HIGH_PAIRS 2, 18, 3, 19, 6, 22, 7, 23, 10, 26, 11, 27, 14, 30, 15, 31
#elif SB_LANES == 8
#define SB_EVENS 0, 2, 4, 6, 8, 10, 12, 14
#define SB_ODDS 1, 3, 5, 7, 9, 11, 13, 15
#if SB_BITS == 32
#define SB_FIRSTS 0, 2, 8, 10, 4, 6, 12, 14
#define SB_SECONDS 1, 3, 9, 11, 5, 7, 13, 15
#define SB_LOW_PAIRS 0, 8, 1, 9, 4, 12, 5, 13
#define SB_HIGH_PAIRS 2, 10, 3, 11, 6, 14, 7, 15
#else
#define SB_FIRSTS 0, 8, 2, 10, 4, 12, 6, 14
#define SB_SECONDS 1, 9, 3, 11, 5, 13, 7, 15
#endif
#elif SB_LANES == 4
#define SB_EVENS 0, 2, 4, 6
#define SB_ODDS 1, 3, 5, 7
#if SB_BITS == 32
#define SB_FIRSTS SB_EVENS
#define SB_SECONDS SB_ODDS
#define SB_LOW_PAIRS 0, 4, 1, 5
#define SB_HIGH_PAIRS 2, 6, 3, 7
#else
#define SB_FIRSTS 0, 4, 2, 6
#define SB_SECONDS 1, 5, 3, 7
#endif
#elif SB_LANES == 2
#define SB_EVENS 0, 2
#define SB_ODDS 1, 3
#define SB_FIRSTS SB_EVENS
#define SB_SECONDS SB_ODDS
#endif
#if SB_BITS == 64
#define SB_LOW_PAIRS SB_FIRSTS
#define SB_HIGH_PAIRS SB_SECONDS
#endif
/* clang-format on */

/* Adds each even element of a, then b, to the one after it. */
SB_INLINE sb_real sb_add_neighbours(sb_real a, sb_real b) {
#if SB_LANES == 1
    return a + b;
#elif defined(SB_ISA_NEON)
    return SB_BY_WIDTH(vpaddq_f32, vpaddq_f64)(a, b);
#elif SB_REGISTER_BITS == 256
    const sb_real sums =
        __builtin_shufflevector(a, b, SB_FIRSTS) + __builtin_shufflevector(a, b, SB_SECONDS);
    return (sb_real)_mm256_permute4x64_pd((__m256d)sums, 0xD8);
#else
    return __builtin_shufflevector(a, b, SB_EVENS) + __builtin_shufflevector(a, b, SB_ODDS);
#endif
}

/* Reads SB_LANES pairs into a register of firsts and one of seconds. Their order is the one that
 * sb_store_pairs undoes. */
SB_INLINE void sb_load_pairs(const sb_scalar *source, sb_real pair[2]) {
    const sb_real a = sb_load(source), b = sb_load(source + SB_LANES);
#if SB_LANES == 1
    pair[0] = a;
    pair[1] = b;
#else
    pair[0] = __builtin_shufflevector(a, b, SB_FIRSTS);
    pair[1] = __builtin_shufflevector(a, b, SB_SECONDS);
#endif
}

SB_INLINE void sb_store_pairs(sb_scalar *target, const sb_real pair[2]) {
#if SB_LANES == 1
    sb_store(target, pair[0]);
    sb_store(target + 1, pair[1]);
#else
    sb_store(target, __builtin_shufflevector(pair[0], pair[1], SB_LOW_PAIRS));
    sb_store(target + SB_LANES, __builtin_shufflevector(pair[0], pair[1], SB_HIGH_PAIRS));
#endif
}

/* The largest lane; none may be NaN. */
SB_INLINE sb_scalar sb_largest_lane(sb_real x) {
#if SB_LANES == 1
    return x;
#elif defined(SB_ISA_NEON)
    return SB_BY_WIDTH(vmaxvq_f32, vmaxvq_f64)(x);
#elif SB_REGISTER_BITS == 512
    return SB_BY_WIDTH(_mm512_reduce_max_ps, _mm512_reduce_max_pd)(x);
#else
    x = sb_max(x, (sb_real)_mm256_permute2f128_pd((__m256d)x, (__m256d)x, 1));
    SB_UNROLL
    for (int lanes = SB_LANES / 2; lanes > 1; lanes /= 2) {
        x = sb_max(__builtin_shufflevector(x, x, SB_FIRSTS),
                   __builtin_shufflevector(x, x, SB_SECONDS));
    }
    return x[0];
#endif
}

/* sb_store_blocks writes the block in lane i as number sb_block_order()[i]: that spares it every
 * move across 128 bits. */
SB_INLINE sb_limb sb_block_order(void) {
#if SB_LIMBS == 8
    return (sb_limb){0, 4, 1, 5, 2, 6, 3, 7};
#elif SB_LIMBS == 4
    return (sb_limb){0, 2, 1, 3};
#elif SB_LIMBS == 2
    return (sb_limb){0, 1};
#else
    return 0;
#endif
}

/* SB_LIMBS values in that order. */
SB_INLINE sb_limb_pair sb_load_in_block_order(const uint64_t *source) {
    sb_limb_pair x;
    memcpy(&x, source, sizeof x);
#if SB_LIMBS == 8
    return __builtin_shufflevector(x, x, 0, 4, 1, 5, 2, 6, 3, 7);
#elif SB_LIMBS == 4
    return __builtin_shufflevector(x, x, 0, 2, 1, 3);
#else
    return x;
#endif
}

SB_INLINE void sb_store_blocks(char *target, sb_block blocks) {
    const sb_limb_pair a = sb_join_limbs(blocks.limb[0], blocks.limb[1]);
    const sb_limb_pair b = sb_join_limbs(blocks.limb[2], blocks.limb[3]);
#if SB_LIMBS == 8
    const sb_limb_pair first = __builtin_shufflevector(a, b, 0, 8, 2, 10, 4, 12, 6, 14);
    const sb_limb_pair second = __builtin_shufflevector(a, b, 1, 9, 3, 11, 5, 13, 7, 15);
#elif SB_LIMBS == 4
    const sb_limb_pair first = __builtin_shufflevector(a, b, 0, 4, 2, 6);
    const sb_limb_pair second = __builtin_shufflevector(a, b, 1, 5, 3, 7);
#elif SB_LIMBS == 2
    const sb_limb_pair first = __builtin_shufflevector(a, b, 0, 2);
    const sb_limb_pair second = __builtin_shufflevector(a, b, 1, 3);
#else
    const sb_limb_pair first = a, second = b;
#endif
    memcpy(target, &first, sizeof first);
    memcpy(target + sizeof first, &second, sizeof second);
}

#if SB_BITS == 32 && SB_LANES > 1
SB_LANE_TYPE(sb_halves, uint16_t);

/* The forms of storage.h's conversions for SB_LANES adjacent elements. */
SB_INLINE sb_real sb_load_halves(sb_type type, const char *source) {
    sb_halves halves;
    memcpy(&halves, source, sizeof halves);
#if SB_LANES == 16
    return type == SB_FLOAT16 ? (sb_real)_mm512_cvtph_ps((__m256i)halves)
                              : sb_as_real((sb_word)_mm512_cvtepu16_epi32((__m256i)halves) << 16);
#elif defined(SB_ISA_NEON)
    return type == SB_FLOAT16 ? (sb_real)vcvt_f32_f16((float16x4_t)halves)
                              : sb_as_real(vshll_n_u16(halves, 16));
#else
    return type == SB_FLOAT16 ? (sb_real)_mm256_cvtph_ps((__m128i)halves)
                              : sb_as_real((sb_word)_mm256_cvtepu16_epi32((__m128i)halves) << 16);
#endif
}

SB_INLINE void sb_store_halves(sb_type type, char *target, sb_real x) {
    sb_halves halves;
    if (type == SB_FLOAT16) {
#if SB_LANES == 16
        halves = (sb_halves)_mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
#elif defined(SB_ISA_NEON)
        halves = (sb_halves)vcvt_f16_f32(x);
#else
        halves = (sb_halves)_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
#endif
    } else {
        const sb_word bits = sb_as_word(x);
        const sb_word carry = (0x7FFF + (bits >> 16 & 1)) & (sb_word)(bits != SB_NAN_BITS);
        const sb_word rounded = (bits + carry) >> 16;
#if SB_LANES == 16
        halves = (sb_halves)_mm512_cvtepi32_epi16((__m512i)rounded);
#elif defined(SB_ISA_NEON)
        halves = vmovn_u32(rounded);
#else
        halves = (sb_halves)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)rounded),
                                             _mm256_extracti128_si256((__m256i)rounded, 1));
#endif
    }
    memcpy(target, &halves, sizeof halves);
}
#endif
