/* Parts of a matrix in registers, for the CPU's drivers. */
#pragma once

#include "shuffle.h"

/* The lanes from `count` on are zero, and their memory is not touched. */
SB_INLINE sb_real sb_load_first(const sb_scalar *source, int count) {
    if (__builtin_constant_p(count) && count == SB_LANES) {
        return sb_load(source);
    }
#if SB_LANES == 1
    return count > 0 ? *source : 0;
#elif SB_REGISTER_BITS == 512
    return SB_BY_WIDTH(_mm512_maskz_loadu_ps, _mm512_maskz_loadu_pd)((1U << count) - 1, source);
#elif defined(SB_ISA_NEON)
    sb_real x = {0};
    SB_UNROLL
    for (int lane = 0; lane < SB_LANES; lane++) {
        x[lane] = lane < count ? source[lane] : 0;
    }
    return x;
#else
    const sb_mask wanted = sb_count_from(0) < sb_const(count);
    return SB_BY_WIDTH(_mm256_maskload_ps, _mm256_maskload_pd)(source, (__m256i)wanted);
#endif
}

enum { SB_PACK = 128 / SB_BITS }; /* elements in 16 bytes */

/* Transposes the square that each 16 bytes of the registers form. A round moves one bit of an
 * element's lane number into its register number, and one back. */
SB_INLINE void sb_transpose_packs(sb_real registers[SB_PACK]) {
    SB_UNROLL
    for (int round = 1; SB_LANES > 1 && round < SB_PACK; round *= 2) {
        sb_real pairs[SB_PACK / 2][2];
        SB_UNROLL
        for (ptrdiff_t i = 0; i < SB_PACK / 2; i++) {
            sb_load_pairs((const sb_scalar *)(registers + 2 * i), pairs[i]);
        }
        SB_UNROLL
        for (int i = 0; i < SB_PACK; i++) {
            registers[i] = pairs[i % (SB_PACK / 2)][i / (SB_PACK / 2)];
        }
    }
}

/* Lane j of register i gets element first + i of array j. */
SB_INLINE void sb_load_across(const sb_scalar *const arrays[SB_LANES], int first,
                              sb_real registers[SB_PACK]) {
    SB_UNROLL
    for (int i = 0; i < SB_PACK; i++) {
#if SB_LANES == 1
        registers[i] = arrays[0][first + i];
#elif SB_REGISTER_BITS == 128
        registers[i] = sb_load(arrays[i] + first);
#else
        __m256 halves[SB_REGISTER_BITS / 256];
        SB_UNROLL
        for (int half = 0; half < SB_COUNT(halves); half++) {
            const sb_scalar *const *pair = arrays + (i + 2 * half * SB_PACK);
            halves[half] = _mm256_loadu2_m128((const float *)(pair[SB_PACK] + first),
                                              (const float *)(pair[0] + first));
        }
#if SB_REGISTER_BITS == 256
        registers[i] = (sb_real)halves[0];
#else
        registers[i] = (sb_real)_mm512_insertf32x8(_mm512_castps256_ps512(halves[0]), halves[1], 1);
#endif
#endif
    }
    sb_transpose_packs(registers);
}
