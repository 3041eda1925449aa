/* For the logit u of a Beta(a, b) draw, du/da = -(dF/da) / density. The tail over the density is
 * 1 / f, for the continued fraction f of DiDonato and Morris (1992), so
 *
 *     du/da = -+ (ln x + psi(a + b) - psi(a) - f' / f) / f,     x = 1 / (1 + e^-u),
 *
 * with minus for the lower tail. A gamma draw is b x in the limit of a large b. */
#pragma once

#include "kernel/kernel.h"

/* Past this, the slope is inversely proportional to the shapes to within 1e-6, so both are scaled
 * down. That bounds the fraction's terms: the most, near the mean, are about 1100. */
#define LARGE_SHAPE 0x1p20
enum { MAX_TERMS = 2048 };

/* A value and its derivative in a. */
typedef struct {
    sb_real64 value, slope;
} dual;

SB_INLINE dual plus(dual p, dual q) {
    const dual sum = {p.value + q.value, p.slope + q.slope};
    return sum;
}

SB_INLINE dual shifted(dual p, double by) {
    const dual sum = {p.value + by, p.slope};
    return sum;
}

SB_INLINE dual times(dual p, dual q) {
    const dual product = {p.value * q.value, sb_fma64(p.value, q.slope, p.slope * q.value)};
    return product;
}

SB_INLINE dual scaled(dual p, sb_real64 by) {
    const dual product = {p.value * by, p.slope * by};
    return product;
}

SB_INLINE dual inverse(dual p) {
    const sb_real64 value = 1.0 / p.value;
    const dual result = {value, -(p.slope * value) * value};
    return result;
}

SB_INLINE dual select_dual(sb_mask64 mask, dual yes, dual no) {
    const dual chosen = {sb_select64(mask, yes.value, no.value),
                         sb_select64(mask, yes.slope, no.slope)};
    return chosen;
}

/* psi(a + b) - psi(a), by recurrence and then the asymptotic series. Each term is a multiple of b,
 * so a small b loses nothing. */
SB_INLINE sb_real64 digamma_rise(sb_real64 a, sb_real64 b) {
    const double series[] = {1.0 / 12,  -1.0 / 120,     1.0 / 252, -1.0 / 240,
                             1.0 / 132, -691.0 / 32760, 1.0 / 12};
    sb_real64 sum = sb_splat64(0);
    for (int step = 0; step < 8; step++) {
        sum += b / (a + b) / a;
        a += 1.0;
    }
    const sb_real64 near = 1.0 / a, far = 1.0 / (a + b), gap = b * far * near;
    sb_real64 at_near = sb_splat64(0), quotient = at_near;
    SB_UNROLL
    for (int power = SB_COUNT(series) - 1; power >= 0; power--) {
        at_near = sb_fma64(at_near, near * near, sb_splat64(series[power]));
        quotient = sb_fma64(quotient, far * far, at_near);
    }
    return sum + sb_log1p64(b * near) + gap * sb_fma64(near + far, quotient, sb_splat64(0.5));
}

/* (score - f' / f) / f for the tail of Beta(p, q) below x = 1 - y, by Steed's summation. */
SB_INLINE sb_real64 tail_slope(dual p, dual q, sb_real64 x, sb_real64 y, sb_real64 score) {
    const double tolerance = SB_BY_WIDTH(0x1p-32, 0x1p-48);
    const dual lead = shifted(plus(scaled(p, y), scaled(q, -x)), 1);
    dual below = inverse(shifted(p, 1));
    dual f = times(times(p, below), lead);
    dual term = {sb_splat64(-1), sb_splat64(0)}, ratio = {sb_splat64(0), sb_splat64(0)};
    sb_mask64 pending = sb_splat_mask64(true);
    for (int m = 1; m <= MAX_TERMS && sb_any64(pending); m++) {
        const dual above = inverse(shifted(p, 2.0 * m + 1));
        const dual rise = scaled(shifted(q, -m), x * (double)m);
        const dual numerator = times(times(times(shifted(p, m - 1), below), rise),
                                     times(scaled(shifted(plus(p, q), m - 1), x), below));
        const dual grown = {sb_fma64(y + 1.0, sb_splat64(m), lead.value), lead.slope};
        const dual denominator =
            shifted(plus(times(rise, below), times(times(shifted(p, m), above), grown)), m);
        const dual carried = times(numerator, ratio);
        ratio = inverse(plus(denominator, carried));
        term = scaled(times(times(m == 1 ? numerator : carried, ratio), term), sb_splat64(-1));
        f = select_dual(pending, plus(f, term), f);
        const sb_real64 error = sb_abs64(term.value * score) + sb_abs64(term.slope);
        pending &= sb_not64(sb_at_most64(error, sb_abs64(f.value * score - f.slope) * tolerance));
        below = above;
    }
    return (score - f.slope / f.value) / f.value;
}

SB_RARE sb_real64 logit_slope(sb_real64 u, sb_real64 a, sb_real64 b) {
    const sb_real64 zero = sb_splat64(0), one = sb_splat64(1), odds = sb_exp64(-sb_abs64(u));
    const sb_mask64 left = sb_at_most64(u, zero);
    const sb_real64 larger = 1.0 / (odds + 1.0), smaller = odds * larger;
    const sb_real64 x = sb_select64(left, smaller, larger), y = sb_select64(left, larger, smaller);
    const sb_real64 score = sb_select64(left, u, zero) - sb_log1p64(odds) + digamma_rise(a, b);
    const sb_mask64 lower = sb_at_most64((b + 1.0) * x, (a + 1.0) * y);
    const dual moving = {a, one}, fixed = {b, zero};
    const sb_real64 slope =
        tail_slope(select_dual(lower, moving, fixed), select_dual(lower, fixed, moving),
                   sb_select64(lower, x, y), sb_select64(lower, y, x), score);
    return sb_select64(lower, -slope, slope);
}

typedef struct {
    sb_real64 a, b;         /* a is the shape that moves */
    sb_real64 sign, offset; /* from the input to the logit */
    sb_real64 factor;
} shape_pair;

/* Of a beta law, or else of a gamma law, which ignores `beta`. `second` says that beta moves. */
SB_INLINE shape_pair prepare_shapes(sb_real64 alpha, sb_real64 beta, bool is_beta, bool second) {
    const sb_real64 tiny = sb_splat64(0x1p-500), limit = sb_splat64(0x1p70);
    beta = is_beta ? beta : alpha;
    const sb_real64 least = sb_min64(sb_max64(alpha, tiny), sb_max64(beta, tiny));
    const sb_real64 shrink = sb_min64(LARGE_SHAPE / least, sb_splat64(1));
    shape_pair law;
    law.a = sb_max64(second ? beta : alpha, tiny) * shrink;
    law.b = is_beta ? sb_max64(second ? alpha : beta, tiny) * shrink : limit;
    law.sign = sb_splat64(second ? -1 : 1);
    law.offset = is_beta ? sb_splat64(0) : sb_log64(shrink) - sb_log64(limit);
    const sb_mask64 still = sb_at_most64(alpha, sb_splat64(0)) | sb_at_most64(beta, sb_splat64(0)) |
                            sb_splat_mask64(second && !is_beta);
    law.factor = sb_select64(still, sb_splat64(0), law.sign * shrink);
    return law;
}

SB_INLINE sb_real64 within(sb_real64 x, double bound) {
    return sb_min64(sb_max64(x, sb_splat64(-bound)), sb_splat64(bound));
}

/* How fast x moves: the logit of a beta draw, or the logarithm of a gamma draw. */
SB_INLINE sb_real64 slope_at(const shape_pair *law, sb_real64 x) {
    const sb_real64 u = within(sb_fma64(x, law->sign, law->offset), 0x1p500);
    return logit_slope(u, law->a, law->b) * law->factor;
}
