/* Parts of a matrix in registers, for the CPU's drivers. */
#ifndef SAMEBITS_LANES_MATRIX_H
#define SAMEBITS_LANES_MATRIX_H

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

/* Gathers every `count`th element of so many registers into one; with SB_LANES of them, that is a
 * transposition. Each round moves one bit of an element's lane number into its register number,
 * and one back. */
SB_INLINE void sb_deinterleave(sb_real *registers, int count) {
#if SB_LANES > 1
    SB_UNROLL
    for (int round = 1; round < count; round *= 2) {
        sb_real moved[SB_LANES];
        SB_UNROLL
        for (int i = 0; i < count; i += 2) {
            moved[i / 2] = __builtin_shufflevector(registers[i], registers[i + 1], SB_EVENS);
            moved[(i + count) / 2] = __builtin_shufflevector(registers[i], registers[i + 1], SB_ODDS);
        }
        SB_UNROLL
        for (int i = 0; i < count; i++) {
            registers[i] = moved[i];
        }
    }
#else
    (void)registers, (void)count;
#endif
}

#endif
