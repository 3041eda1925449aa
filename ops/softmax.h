/* The parts of a softmax that the losses share. A gap is the distance from a logit up to its row's
 * peak, and its odds are e^-gap. */
#pragma once

#include "lanes/odds.h"

/* The bits of sb_odds, but 0 from a gap of 80 on, or 690 in float64. Smaller odds would turn
 * subnormal when divided by their sum, which costs some CPUs a hundred cycles. The limit takes no
 * step of its own: the power of two is made too small, and the polynomial too large. */
SB_INLINE sb_real odds_of(sb_real gap) {
    enum { SHIFT = SB_BY_WIDTH(11, 27) };
    const sb_scalar unit = (sb_scalar)(1 << SHIFT), rounder = SB_EXPONENT_ROUNDER - (int)SHIFT;
    sb_scalar fit[] = {SB_SIZED(SB_EXP_FIT)};
    SB_UNROLL
    for (int i = 0; i < SB_COUNT(fit); i++) {
        fit[i] *= unit;
    }
    gap = sb_limit(gap, SB_BY_WIDTH(80.5F, 690.5));
    const sb_real n = sb_fma(gap, sb_const(-0x1.71547652b82fep0), sb_splat(rounder));
    const sb_real rest = sb_fma(n - rounder, sb_const(-0x1.62e42fefa39efp-1), -gap);
    const sb_real slope = sb_fma(sb_horner(rest, fit, SB_COUNT(fit)), rest, sb_splat(unit));
    return sb_fma(slope, rest, sb_splat(unit)) * sb_power_of_two(n);
}

/* 1 for a column at the peak, else 0. */
SB_INLINE sb_real at_peak(sb_real gap) {
    return sb_select(gap == 0, sb_const(1), sb_const(0));
}

/* ln(some + rest) for odds that are summed in two parts. A confident row has the peak's 1 in the
 * first and next to nothing in the second, which one sum would round away. */
SB_INLINE sb_real log_of_odds(sb_real some, sb_real rest) {
    return sb_log1p((some - 1) + rest);
}

/* A logit of -inf costs nothing where the target has no mass. */
SB_INLINE sb_real weighed(sb_real mass, sb_real cost) {
    return sb_select(mass != 0, mass * cost, sb_const(0));
}
