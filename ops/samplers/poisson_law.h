/* One try at a Poisson draw, for any op that needs one. A large rate takes PTRS, from Hörmann
 * (1993), "The transformed rejection method for generating Poisson random variables". */
#pragma once

#include "count_hat.h"
#include "count_inversion.h"

typedef struct {
    sb_real rate;
    count_hat hat;
} poisson_law;

/* For a rate in [0, 2^62]. The shift is often given as 0.43 before a floor, but that leaves the hat
 * 0.6% under the mass near a rate of 14. The area is a line above the paper's curve, which spares a
 * division. */
SB_INLINE poisson_law poisson_of(sb_real rate) {
    poisson_law law;
    const sb_real deviation = sb_sqrt(rate);
    law.rate = law.hat.variance = rate;
    law.hat.b = sb_fma(deviation, sb_const(BRIEF(2.53)), sb_const(BRIEF(0.931)));
    law.hat.a = sb_fma(deviation, sb_const(BRIEF(2.53 * 0.02483)),
                       sb_const(BRIEF(0.931 * 0.02483 - 0.059)));
    law.hat.shift = sb_const(BRIEF(0.445 - 0.5));
    law.hat.area = sb_fma(deviation, sb_const(BRIEF(1.125 * ROOT_TWO_PI)),
                          sb_const(BRIEF(0.648 * ROOT_TWO_PI)));
    law.hat.whole = sb_floor(rate);
    law.hat.rest = rate - law.hat.whole;
    return law;
}

SB_INLINE squeeze squeeze_poisson(const poisson_law *law, proposal at) {
    const ratio_parts ratio = split_ratio(at.height, at.slope);
    const sb_real divisor = estimate_divisor(law->rate, at.excess);
    const sb_real inverse = 1 / (divisor * ratio.sum);
    return squeeze_of(ratio, inverse * divisor,
                      estimate_poisson_mass(law->rate, at.excess, inverse * ratio.sum));
}

SB_INLINE sb_mask try_poisson_hat(const poisson_law *law, sb_mask wanted, const sb_word *words,
                                  sb_word *count) {
    const proposal at = propose(&law->hat, words[0], sb_positive_uniform(words[1]));
    const squeeze rough = squeeze_poisson(law, at);
    const sb_mask possible = wanted & (at.k >= 0), close = possible & is_close(rough);
    sb_mask under = rough.gap < 0;
    if (sb_any(close)) {
        under = select_mask(
            close, is_under(&law->hat, at, poisson_mass(at.k, law->rate, at.excess)), under);
    }
    *count = at.count;
    return possible & under;
}

/* What that gives whatever its second word is, in the lanes that this settles. */
SB_INLINE sb_mask foresee_poisson_hat(const poisson_law *law, sb_word word, sb_word *count,
                                      sb_mask *settled) {
    const proposal at = propose(&law->hat, word, sb_const(1));
    *count = at.count;
    return is_step_under(squeeze_poisson(law, at), word, at.k >= 0, settled);
}

SB_INLINE sb_mask invert_poisson(const poisson_law *law, sb_mask wanted, sb_word word,
                                 sb_word *count) {
    const sb_real rate = sb_select(wanted, law->rate, sb_const(0));
    return invert(wanted, word, sb_moderate_exp(-rate), rate, sb_const(0), count);
}

/* Takes two words, and returns the lanes that accept: at least 74%. */
SB_INLINE sb_mask try_poisson(const poisson_law *law, const sb_word *words, sb_word *count) {
    const sb_mask small = law->rate < SMALLEST_HAT_MEAN;
    sb_mask accepted = sb_splat_mask(false);
    *count = sb_splat_word(0);
    if (sb_any(small)) {
        accepted = invert_poisson(law, small, words[0], count);
    }
    if (sb_any(sb_not(small))) {
        sb_word proposed;
        accepted |= try_poisson_hat(law, sb_not(small), words, &proposed);
        *count = select_word(small, *count, proposed);
    }
    return accepted;
}
