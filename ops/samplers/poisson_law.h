/* One try at a Poisson draw, for any op that needs one. A large rate takes PTRS, from Hörmann
 * (1993), "The transformed rejection method for generating Poisson random variables". */
#ifndef SAMEBITS_OPS_POISSON_LAW_H
#define SAMEBITS_OPS_POISSON_LAW_H

#include "count_hat.h"
#include "count_inversion.h"

typedef struct {
    sb_real rate;
    count_hat hat;
} poisson_law;

/* For a rate in [0, 2^62]. The shift is often given as 0.43, but that leaves the hat 0.6% under
 * the mass near a rate of 14. The area has 0.1% to spare. */
SB_INLINE poisson_law poisson_of(sb_real rate) {
    poisson_law law;
    law.rate = rate;
    law.hat.deviation = sb_sqrt(rate);
    law.hat.b = sb_fma(law.hat.deviation, sb_const(2.53), sb_const(0.931));
    law.hat.a = sb_fma(law.hat.b, sb_const(0.02483), sb_const(-0.059));
    law.hat.shift = sb_const(0.445);
    law.hat.area = 1.125 + 1.1328 / (law.hat.b - 3.4);
    law.hat.whole = sb_floor(rate);
    law.hat.rest = rate - law.hat.whole;
    return law;
}

SB_INLINE sb_mask try_poisson_hat(const poisson_law *law, sb_mask wanted, const sb_word *words,
                                  sb_word *count) {
    const proposal at = propose(&law->hat, words);
    const sb_mask possible = wanted & (at.k >= 0);
    sb_mask under;
    const sb_mask close =
        possible & squeeze(&law->hat, at, estimate_poisson_mass(law->rate, at.excess), &under);
    if (sb_any(close)) {
        under = select_mask(close, is_under(at, poisson_mass(at.k, law->rate, at.excess)), under);
    }
    *count = at.count;
    return possible & under;
}

/* Takes two words, and returns the lanes that accept: at least 74%. */
SB_INLINE sb_mask try_poisson(const poisson_law *law, const sb_word *words, sb_word *count) {
    const sb_mask small = law->rate < SMALLEST_HAT_MEAN;
    sb_mask accepted = sb_splat_mask(false);
    *count = sb_splat_word(0);
    if (sb_any(small)) {
        const sb_real rate = sb_select(small, law->rate, sb_const(0));
        accepted = invert(small, words[0], sb_moderate_exp(-rate), rate, sb_const(0), count);
    }
    if (sb_any(sb_not(small))) {
        sb_word proposed;
        accepted |= try_poisson_hat(law, sb_not(small), words, &proposed);
        *count = select_word(small, *count, proposed);
    }
    return accepted;
}

#endif
