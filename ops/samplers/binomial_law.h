/* One try at a binomial draw, for any op that needs one. It counts the rarer outcome. A large mean
 * takes BTRS, from Hörmann (1993), "The generation of binomial random variates". */
#ifndef SAMEBITS_OPS_BINOMIAL_LAW_H
#define SAMEBITS_OPS_BINOMIAL_LAW_H

#include "count_hat.h"
#include "count_inversion.h"

typedef struct {
    sb_word n;
    sb_mask counts_failures;
    sb_real trials;  /* n, rounded */
    sb_real p, mean; /* of the rarer outcome */
    count_hat hat;
} binomial_law;

/* n p as whole + rest. Both parts of n are exact in float64, and fma recovers what their larger
 * product loses. */
SB_INLINE void split_mean(sb_word n, sb_real p, count_hat *hat) {
    const sb_real high = sb_real_of_int((sb_int)(n >> 11 << 11));
    const sb_real low = sb_real_of_int((sb_int)(n & 0x7FF));
    hat->whole = sb_floor(high * p);
    hat->rest = sb_fma(low, p, sb_fma(high, p, -hat->whole));
}

/* For n in [0, 2^62]. The paper scales its hat by the mass at the mode. A normal's peak, which
 * costs nothing, keeps it above the mass too. */
SB_INLINE binomial_law binomial_of(sb_word n, sb_real p) {
    binomial_law law;
    law.n = n;
    law.counts_failures = p > 0.5;
    law.trials = sb_real_of_int((sb_int)n);
    law.p = sb_select(law.counts_failures, 1 - p, p);
    law.mean = law.trials * law.p;
    law.hat.deviation = sb_sqrt(law.mean * (1 - law.p));
    law.hat.b = sb_fma(law.hat.deviation, sb_const(2.53), sb_const(1.15));
    law.hat.a =
        sb_fma(law.hat.b, sb_const(0.0248), sb_fma(law.p, sb_const(0.01), sb_const(-0.0873)));
    law.hat.shift = sb_const(0.5);
    law.hat.area = 2.83 / ROOT_TWO_PI + 5.1 / ROOT_TWO_PI / law.hat.b;
    split_mean(n, law.p, &law.hat);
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

SB_INLINE mass_estimate estimate_binomial_mass(const binomial_law *law, proposal at) {
    const mass_estimate rare = estimate_poisson_mass(law->mean, at.excess);
    const mass_estimate common = estimate_poisson_mass(law->trials - law->mean, -at.excess);
    const mass_estimate estimate = {rare.exponent + (common.exponent - 1.0 / 12 / law->trials),
                                    rare.error + common.error};
    return estimate;
}

SB_INLINE sb_mask try_binomial_hat(const binomial_law *law, sb_mask wanted, const sb_word *words,
                                   sb_word *count) {
    const proposal at = propose(&law->hat, words);
    const sb_mask possible = wanted & (at.k >= 0) & (at.k <= law->trials);
    sb_mask under;
    const sb_mask close =
        possible & squeeze(&law->hat, at, estimate_binomial_mass(law, at), &under);
    if (sb_any(close)) {
        under = select_mask(close, is_under(at, binomial_mass(law, at)), under);
    }
    *count = at.count;
    return possible & under;
}

SB_INLINE sb_mask invert_binomial(const binomial_law *law, sb_mask wanted, sb_word word,
                                  sb_word *count) {
    const sb_real p = sb_select(wanted, law->p, sb_const(0)), odds = p / (1 - p);
    const sb_real mass_at_zero = sb_moderate_exp(law->trials * sb_log1p(-p));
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
    *count = select_word(law->counts_failures, law->n - rare, rare);
    return accepted;
}

#endif
