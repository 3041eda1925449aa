/* One try at a binomial draw, for any op that needs one. It counts the rarer outcome. A large mean
 * takes BTRS, from Hörmann (1993), "The generation of binomial random variates". */
#pragma once

#include "count_hat.h"
#include "count_inversion.h"

typedef struct {
    sb_word n;
    sb_mask counts_failures;
    sb_real trials;  /* n, rounded */
    sb_real p, mean; /* of the rarer outcome */
    count_hat hat;
} binomial_law;

/* For n in [0, 2^62]. The paper scales its hat by the mass at the mode. A normal's peak, which
 * costs nothing, keeps it above the mass too; so does a line in place of its area's curve. */
SB_INLINE binomial_law binomial_of(sb_word n, sb_real p) {
    /* Both parts of n are exact in float64, and fma recovers what their larger product loses. */
    const sb_real high = sb_real_of_int((sb_int)(n >> 11 << 11));
    const sb_real low = sb_as_real((n & 0x7FF) | sb_as_word(sb_const(0x1p52))) - 0x1p52;
    binomial_law law;
    law.n = n;
    law.counts_failures = p > 0.5;
    law.trials = high + low;
    law.p = sb_select(law.counts_failures, 1 - p, p);
    law.mean = law.trials * law.p;
    law.hat.variance = sb_fma(-law.mean, law.p, law.mean);
    const sb_real deviation = sb_sqrt(law.hat.variance);
    law.hat.b = sb_fma(deviation, sb_const(2.53), sb_const(1.15));
    law.hat.a =
        sb_fma(law.hat.b, sb_const(0.0248), sb_fma(law.p, sb_const(0.01), sb_const(-0.0873)));
    law.hat.shift = sb_const(-0.0);
    law.hat.area = sb_fma(deviation, sb_const(2.83), sb_const(5.1 / 2.53));
    law.hat.whole = sb_floor(high * law.p);
    law.hat.rest = sb_fma(low, law.p, sb_fma(high, law.p, -law.hat.whole));
    return law;
}

/* That of two Poisson counts, one for each outcome, given that they add up to n. */
SB_INLINE count_mass binomial_mass(const binomial_law *law, proposal at) {
    const sb_real others = sb_real_of_int((sb_int)(law->n - at.count));
    const sb_real inverse = 1 / law->trials;
    const count_mass rare = poisson_mass(at.k, law->mean, at.excess);
    const count_mass common = poisson_mass(others, law->trials - law->mean, -at.excess);
    const count_mass mass = {rare.exponent + common.exponent - stirling_error(inverse),
                             rare.spread * common.spread * (inverse * (1 / TWO_PI))};
    return mass;
}

/* One division serves four divisors. */
SB_INLINE squeeze squeeze_binomial(const binomial_law *law, proposal at) {
    const ratio_parts ratio = split_ratio(at.height, at.slope);
    const sb_real others = law->trials - law->mean;
    const sb_real of_rare = estimate_divisor(law->mean, at.excess);
    const sb_real of_common = estimate_divisor(others, -at.excess);
    const sb_real of_both = of_rare * of_common, of_rest = law->trials * ratio.sum;
    const sb_real inverse = 1 / (of_both * of_rest);
    const sb_real by_both = inverse * of_rest, by_rest = inverse * of_both;
    const mass_estimate rare = estimate_poisson_mass(law->mean, at.excess, by_both * of_common);
    const mass_estimate common = estimate_poisson_mass(others, -at.excess, by_both * of_rare);
    const mass_estimate estimate = {
        sb_fma(by_rest, ratio.sum * (-1.0 / 12), rare.exponent + common.exponent),
        rare.error + common.error};
    return squeeze_of(ratio, by_rest * law->trials, estimate);
}

SB_INLINE sb_mask try_binomial_hat(const binomial_law *law, sb_mask wanted, const sb_word *words,
                                   sb_word *count) {
    const proposal at = propose(&law->hat, words[0], sb_positive_uniform(words[1]));
    const squeeze rough = squeeze_binomial(law, at);
    const sb_mask possible = wanted & (at.k >= 0) & (at.k <= law->trials),
                  close = possible & is_close(rough);
    sb_mask under = rough.gap < 0;
    if (sb_any(close)) {
        under = select_mask(close, is_under(&law->hat, at, binomial_mass(law, at)), under);
    }
    *count = at.count;
    return possible & under;
}

/* What that gives whatever its second word is, in the lanes that this settles. */
SB_INLINE sb_mask foresee_binomial_hat(const binomial_law *law, sb_word word, sb_word *count,
                                       sb_mask *settled) {
    const proposal at = propose(&law->hat, word, sb_const(1));
    *count = at.count;
    return is_step_under(squeeze_binomial(law, at), word, (at.k >= 0) & (at.k <= law->trials),
                         settled);
}

SB_INLINE sb_word successes_of(const binomial_law *law, sb_word rare) {
    return select_word(law->counts_failures, law->n - rare, rare);
}

SB_INLINE sb_mask invert_binomial(const binomial_law *law, sb_mask wanted, sb_word word,
                                  sb_word *count) {
    const sb_real p = sb_select(wanted, law->p, sb_const(0)), q = 1 - p, inverse = 1 / q;
    /* ln(1 - p), with what rounding took from q */
    const sb_real log_q = sb_fma((1 - q) - p, inverse, sb_log(q)), odds = p * inverse;
    const sb_real mass_at_zero = sb_moderate_exp(law->trials * log_q);
    const sb_mask found = invert(wanted, word, mass_at_zero, law->trials * odds, odds, count);
    return found & (*count <= law->n);
}

/* Takes two words, and returns the lanes that accept: at least 68%. */
SB_INLINE sb_mask try_binomial(const binomial_law *law, const sb_word *words, sb_word *count) {
    const sb_mask small = law->mean < SMALLEST_HAT_MEAN;
    sb_mask accepted = sb_splat_mask(false);
    sb_word rare = sb_splat_word(0);
    if (sb_any(small)) {
        accepted = invert_binomial(law, small, words[0], &rare);
    }
    if (sb_any(sb_not(small))) {
        sb_word proposed;
        accepted |= try_binomial_hat(law, sb_not(small), words, &proposed);
        rare = select_word(small, rare, proposed);
    }
    *count = successes_of(law, rare);
    return accepted;
}
