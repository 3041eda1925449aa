/* Gamma variates of scale 1, for the kernels of every law that is made of them.
 *
 * The method is Marsaglia and Tsang's (2000), "A simple method for generating gamma variables": for
 * a normal z and t = c z, it proposes d (1 + t)^3, and accepts over 95% of the time. An alpha under
 * 1 takes a draw for alpha + 1, and fades it by e^(-E / alpha) for an exponential E. That factor
 * stays in log space until the op has combined it with whatever could bring it back into range. */
#pragma once

#include "kernel/kernel.h"

#include "inversion.h"

/* Fades are counted in this unit, so that even a subnormal alpha's are finite and comparable. */
#define GAMMA_FADE_UNIT 0x1p64

typedef struct {
    sb_real shape; /* alpha, or alpha + 1 */
    sb_real d, c;
    sb_real mean_fade;
    sb_mask fades; /* alpha < 1 */
} gamma_law;

/* The variate is body e^(-fade GAMMA_FADE_UNIT). An accepted body is finite, and over 2^-60, or
 * 2^-110 in float64. */
typedef struct {
    sb_real body, fade;
    sb_mask fades; /* elsewhere the fade is 0; known early, so a branch on it is cheap */
} gamma_draw;

SB_INLINE gamma_law gamma_law_of(sb_real alpha) {
    gamma_law law;
    law.fades = alpha < 1;
    law.shape = sb_select(law.fades, alpha + 1, alpha);
    law.d = law.shape - sb_const(1.0 / 3);
    law.c = sb_const(1.0 / 3) / sb_sqrt(law.d);
    law.mean_fade = sb_select(law.fades, 1 / (alpha * sb_const(GAMMA_FADE_UNIT)), sb_const(0));
    return law;
}

/* Minus the logarithm of the chance to accept: 3 d (t - t^2/2 + t^3/3 - ln(1 + t)). Those terms
 * cancel for a small t, as every t of a large alpha is; there it is the rest of the logarithm's
 * series, with 3 d t^2 = z^2 / 3. */
SB_INLINE sb_real gamma_hurdle(const gamma_law *law, sb_real z, sb_real root) {
    const sb_real t = law->c * z;
    sb_real series = sb_const(0);
    SB_UNROLL
    for (int power = SB_BY_WIDTH(10, 20); power >= 4; power--) {
        series = sb_fma(series, -t, sb_const(1.0 / (3 * power)));
    }
    /* The t that the rounded root stands for, so that its rounding cancels too. */
    const sb_real s = root - 1;
    const sb_real cubic = sb_fma(s - sb_const(1.5), s, sb_const(3)) * s;
    const sb_real direct = law->d * sb_fma(sb_log(root), sb_const(-3), cubic);
    return sb_select(sb_abs(t) < sb_const(0.125), (z * t) * (z * t) * series, direct);
}

/* Returns the lanes that accept. An exponential has no memory, so what is left of it past the
 * hurdle is another, independent of z, and the fade needs no word of its own. A tiny alpha
 * magnifies its small values, which this logarithm keeps precise. */
SB_INLINE sb_mask try_gamma(const gamma_law *law, sb_real z, sb_word word, gamma_draw *draw) {
    const sb_real t = law->c * z, root = sb_fma(law->c, z, sb_const(1));
    const sb_real surplus = -log_of_uniform(word) - gamma_hurdle(law, z, root);
    /* Rounding 1 + t would skip values near the mean, so those are measured from it. */
    const sb_real growth = sb_fma(t + 3, t, sb_const(3)) * t;
    const sb_real from_mean = law->shape + sb_fma(law->d, growth, sb_const(-1.0 / 3));
    draw->body = sb_select(t > sb_const(-0.25), from_mean, (law->d * root) * (root * root));
    draw->fade = surplus * law->mean_fade;
    draw->fades = law->fades;
    return (root > 0) & (surplus > 0);
}

/* e^(power fade GAMMA_FADE_UNIT). */
SB_INLINE sb_real exp_of_fade(gamma_draw draw, double power) {
    return sb_any(draw.fades) ? sb_exp(draw.fade * sb_const(power * GAMMA_FADE_UNIT)) : sb_const(1);
}

/* A tiny alpha makes many variates underflow, and on Intel's CPUs each product that does so costs
 * a hundred cycles for its whole vector. The next two functions avoid such products, and change no
 * bit. */
SB_INLINE bool may_underflow_slowly(gamma_draw draw) {
    return SB_LANES > 1 && sb_any(draw.fades) &&
           sb_any(draw.fade > sb_const(SB_BY_WIDTH(64, 640) / GAMMA_FADE_UNIT));
}

/* a b, for a, b >= 0. Where that is subnormal, it is rounded in the low bits of a normal number. */
SB_INLINE sb_real faded_product(gamma_draw draw, sb_real a, sb_real b) {
    if (!may_underflow_slowly(draw)) {
        return a * b;
    }
    const sb_real lift = sb_const(SB_BY_WIDTH(0x1p64, 0x1p512)), base = lift * SB_SMALLEST_NORMAL;
    const sb_real lifted = sb_fma(a * lift, b, base);
    const sb_mask tiny = lifted < base * 2;
    return sb_select(tiny, sb_as_real(sb_as_word(lifted) - sb_as_word(base)),
                     sb_select(tiny, sb_const(0), a) * b);
}

/* The square root of the factor e^(-fade GAMMA_FADE_UNIT), or 0 where that factor is sure to turn
 * `size` into 0. */
SB_INLINE sb_real half_fade(gamma_draw draw, sb_real size) {
    if (!may_underflow_slowly(draw)) {
        return exp_of_fade(draw, -0.5);
    }
    const sb_mask gone =
        (draw.fade > sb_const(SB_BY_WIDTH(136, 800) / GAMMA_FADE_UNIT)) & (size < sb_const(0x1p40));
    draw.fade = sb_select(gone, sb_const(0), draw.fade);
    return sb_select(gone, sb_const(0), exp_of_fade(draw, -0.5));
}

/* The variate times `scale`. The fade goes in by halves, since a large scale can undo its
 * underflow. */
SB_INLINE sb_real scaled_gamma(gamma_draw draw, sb_real scale) {
    const sb_real half = half_fade(draw, draw.body * scale);
    return faded_product(draw, draw.body * half, scale * half);
}

/* Its logarithm, for any finite scale > 0. The logarithms of body and scale could cancel, so it is
 * that of their product, moved into the normal range where it lies outside. */
SB_INLINE sb_real log_scaled_gamma(gamma_draw draw, sb_real scale) {
    const sb_real product = draw.body * scale;
    const sb_mask under = product<SB_SMALLEST_NORMAL, over = product> SB_LARGEST;
    const sb_real lift = sb_const(SB_BY_WIDTH(0x1p65, 0x1p513));
    const sb_real log_lifts = sb_const(SB_BY_WIDTH(130, 1026) * 0x1.62e42fefa39efp-1);
    const sb_real factor = sb_select(under, lift, sb_select(over, 1 / lift, sb_const(1)));
    const sb_real offset = sb_select(under, -log_lifts, sb_select(over, log_lifts, sb_const(0)));
    const sb_real unfaded = sb_log((draw.body * factor) * (scale * factor)) + offset;
    return sb_fma(draw.fade, sb_const(-GAMMA_FADE_UNIT), unfaded);
}

/* Half of the degrees of freedom, but never 0. */
SB_INLINE sb_real alpha_of_degrees(sb_real df) {
    return sb_max(df * sb_const(0.5),
                  sb_splat(sb_smallest_of(SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64))));
}
