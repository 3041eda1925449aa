/* Poisson's mass at a count, of which the binomial's is made too: exactly, and as a cheap estimate.
 * Both work from the count's excess over the mean, which is accurate where those two
 * are rounded. */
#pragma once

#include "kernel/kernel.h"

#define TWO_PI 0x1.921fb54442d18p2
#define ROOT_TWO_PI 0x1.40d931ff62706p1

/* A constant of an estimate or a hat, rounded to the 21 bits that fit in a GPU's float64
 * instruction. */
#define BRIEF(x) ((x)*0x1.00000001p32 - ((x)*0x1.00000001p32 - (x)))

/* A probability, as e^-exponent / sqrt(spread). */
typedef struct {
    sb_real exponent, spread;
} count_mass;

/* ln k! less Stirling's formula, from 1 / k. */
SB_INLINE sb_real stirling_error(sb_real inverse) {
    const sb_scalar fit[] = {SB_STIRLING_FIT64};
    return sb_horner(inverse * inverse, fit, SB_COUNT(fit)) * inverse;
}

/* The first terms of k ln(k / mean) - excess, in v = excess / (k + mean). */
SB_INLINE sb_real deviance_series(sb_real v, sb_real excess, const sb_scalar *odd_inverses,
                                  int terms) {
    const sb_real square = v * v, first = excess * v;
    return sb_fma(first * (v + square), sb_horner(square, odd_inverses, terms), first);
}

/* After Loader (2000), "Fast and accurate computation of binomial probabilities", for k >= 0. The
 * deviance cancels for a large mean. Its series is then complete to 1e-16 for 12 deviations. */
SB_INLINE count_mass poisson_mass(sb_real k, sb_real mean, sb_real excess) {
    const sb_scalar odd_inverses[] = {1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9};
    const sb_real inverse = 1 / sb_max(k, sb_const(1));
    const sb_real deviance =
        sb_select(mean > 0x1p16, deviance_series(excess / (k + mean), excess, odd_inverses, 4),
                  sb_fma(-k, sb_log(mean * inverse), -excess));
    const count_mass mass = {sb_select(k > 0, deviance + stirling_error(inverse), mean),
                             sb_max(k * TWO_PI, sb_const(1))};
    return mass;
}

/* Minus the logarithm of a mass times sqrt(2 pi variance), and a bound on the error of that. */
typedef struct {
    sb_real exponent, error;
} mass_estimate;

/* The sum of the mean and k + 1/2, by which the estimate divides. */
SB_INLINE sb_real estimate_divisor(sb_real mean, sb_real excess) {
    return sb_fma(mean, sb_const(2), excess + 0.5);
}

/* Stirling's formula at k + 1/2, for a mean from 10 on; `inverse` is that of its divisor. The bound
 * fails only upwards, and where the estimate is over 100; no height that we draw is that low. */
SB_INLINE mass_estimate estimate_poisson_mass(sb_real mean, sb_real excess, sb_real inverse) {
    const sb_scalar odd_inverses[] = {BRIEF(1.0 / 3), BRIEF(1.0 / 5), BRIEF(1.0 / 7)};
    const sb_real shifted = excess + 0.5, sum = estimate_divisor(mean, excess);
    const sb_real v = shifted * inverse, square = v * v, fourth = square * square;
    const mass_estimate estimate = {sb_fma(inverse * BRIEF(-1.0 / 12), (1 - v) + square,
                                           deviance_series(v, shifted, odd_inverses, 3)),
                                    sb_fma(sum * 0.5, fourth * fourth, sb_const(0x1p-12))};
    return estimate;
}
