/* A product that has a subnormal factor or result costs Intel's CPUs over a hundred cycles. */
#pragma once

#include "lanes.h"

/* The bits of x * scale, in ten steps that stay clear of subnormals. Between 1 and 2, floats are
 * spaced as the subnormals are, so a tiny product is rounded there. */
SB_INLINE sb_real sb_careful_product(sb_real x, sb_real scale) {
#if SB_LANES == 1
    return x * scale;
#else
    const sb_word one = sb_as_word(sb_const(1));
    const sb_real size = sb_abs(x), unit = sb_abs(scale);
    const sb_mask subnormal = size < SB_SMALLEST_NORMAL;
    const sb_real lifted =
        sb_fma(sb_select(subnormal, sb_as_real(sb_as_word(size) | one) - 1, size),
               sb_select(subnormal, unit, unit * (1 / SB_SMALLEST_NORMAL)), sb_const(1));
    const sb_mask tiny = lifted < 2;
    const sb_word sign = (sb_as_word(x) ^ sb_as_word(scale)) & SB_SIGN_BIT;
    return sb_select(tiny, sb_as_real((sb_as_word(lifted) - one) | sign),
                     sb_select(tiny, sb_const(0), x) * scale);
#endif
}

/* So small, but not 0, that a product of it may well be subnormal. */
SB_INLINE sb_mask sb_is_tiny(sb_real x) {
    return (x != 0) & (sb_abs(x) < SB_SMALLEST_NORMAL * (sb_scalar)0x1p32);
}
