/* The exponential of a softmax. */
#pragma once

#include "lanes.h"

/* Like sb_min, but a NaN stays NaN. */
SB_INLINE sb_real sb_limit(sb_real x, sb_scalar bound) {
#if SB_LANES > 1
    return sb_min(sb_splat(bound), x); /* SIMD gives its second operand for a NaN in either */
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && SB_BITS == 32
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(bound));
    return x;
#else
    return x > bound ? bound : x;
#endif
}

/* e^-gap, for the gap from a logit up to its row's peak. Two steps shorter than sb_decay: ln 2 has
 * one part, which errs less than the rounding of the gap itself; and the gap is limited to where
 * the power of two has the exponent field 0, and so is 0. NaN stays NaN. */
SB_INLINE sb_real sb_odds(sb_real gap) {
    const sb_scalar fit[] = {SB_SIZED(SB_EXP_FIT)};
    gap = sb_limit(gap, SB_BY_WIDTH(88, 709));
    const sb_real n = sb_fma(gap, sb_const(-0x1.71547652b82fep0), sb_splat(SB_EXPONENT_ROUNDER));
    const sb_real rest = sb_fma(n - SB_EXPONENT_ROUNDER, sb_const(-0x1.62e42fefa39efp-1), -gap);
    const sb_real slope = sb_fma(sb_horner(rest, fit, SB_COUNT(fit)), rest, sb_const(1));
    return sb_fma(slope, rest, sb_const(1)) * sb_power_of_two(n);
}
