/* The logistic function, in terms of odds = e^-|logit|, which lie in [0, 1]. */
#pragma once

#include "kernel/kernel.h"

/* 1 / (1 + odds) within 1 ulp, in half the time of a GPU's division. The first guess misses by
 * Chebyshev's T4(2 odds - 1) / 577, and each round cubes that. */
SB_INLINE sb_real larger_chance(sb_real odds) {
    const sb_scalar guess[] = {(sb_scalar)(576 / 577.0), (sb_scalar)(-544 / 577.0),
                               (sb_scalar)(384 / 577.0), (sb_scalar)(-128 / 577.0)};
    sb_real chance = sb_horner(odds, guess, SB_COUNT(guess));
    SB_UNROLL
    for (int round = 0; round < SB_BY_WIDTH(1, 2); round++) {
        const sb_real miss = sb_fma(-odds, chance, 1 - chance);
        chance = sb_fma(chance, sb_fma(miss, miss, miss), chance);
    }
    return chance;
}

/* ln(1 + odds). Here 1 + odds = 2^n (1 + f) needs no sum, which would round. */
SB_INLINE sb_real log1p_of_odds(sb_real odds) {
    const sb_scalar fit[] = {SB_SIZED(SB_LOG_FIT)};
    const sb_mask large = odds > sb_const(0.41421356237309504880);
    const sb_real f = sb_select(large, sb_fma(odds, sb_const(0.5), sb_const(-0.5)), odds);
    const sb_real log = sb_fma(sb_horner(f, fit, SB_COUNT(fit)) * f, f, f);
    return sb_select(large, log + sb_const(0x1.62e42fefa39efp-1), log);
}
