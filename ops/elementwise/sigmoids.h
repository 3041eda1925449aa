/* The S-shaped functions that activations are made of. A NaN is the caller's to pass on. */
#pragma once

#include "powers.h"

#define HALF_ROOT_PI 0.88622692545275801365
#define ROOT_HALF 0.70710678118654752440

/* The bits of sb_exp(-|x|) in fewer steps. It is first made 2^64 times too large, so that only the
 * last step can round to a subnormal. */
SB_INLINE sb_real smaller_odds(sb_real x) {
    return sb_lifted_exp(sb_max(-sb_abs(x), sb_splat(-EXP_LIMIT)), 64) * sb_const(0x1p-64);
}

/* factor / (1 + e^-x), with no overflow on the way. */
SB_INLINE sb_real times_sigmoid(sb_real factor, sb_real x) {
    const sb_real odds = smaller_odds(x);
    return sb_select(x < 0, factor * odds, factor) / (1 + odds);
}

/* The sigmoid, and its slope. */
SB_INLINE sb_real sigmoid_and_slope(sb_real x, sb_real *slope) {
    const sb_real odds = smaller_odds(x), larger = 1 / (1 + odds), smaller = odds * larger;
    *slope = smaller * larger;
    return sb_select(x < 0, smaller, larger);
}

SB_INLINE sb_real hyperbolic_tangent(sb_real x) {
    const sb_real size = sb_min(sb_abs(x), sb_const(20)), square = size * size;
    POLYNOMIAL(rest, square, SB_TANH_FIT);
    const sb_real far = sb_fma(sb_const(-2), 1 / (sb_exp_in_range(size + size) + 1), sb_const(1));
    return with_sign_of(sb_select(size < 1, sb_fma(size * square, rest, size), far), x);
}

/* erf(z) / z - 1, for |z| <= 1. */
SB_INLINE sb_real erf_excess(sb_real z) {
    POLYNOMIAL(excess, z * z, SB_ERF_FIT);
    return excess;
}

/* erfc(z) for z >= 1, to the absolute error that 1 - erfc(z) needs. */
SB_INLINE sb_real erf_tail(sb_real z) {
    POLYNOMIAL(rest, z - 1, SB_ERF_TAIL_FIT);
    return sb_select(z < SB_BY_WIDTH(4, 6), sb_exp_in_range(sb_fma(-z, rest, -z)), sb_const(0));
}

SB_INLINE sb_real error_function(sb_real z) {
    const sb_real size = sb_abs(z);
    return with_sign_of(
        sb_select(size < 1, sb_fma(size, erf_excess(size), size), 1 - erf_tail(size)), z);
}

/* e^(-z^2) */
SB_INLINE sb_real bell(sb_real z) {
    return exponential_of_pair(exact_product(z, -z));
}

/* ln erfc(z), for z from 0.45 to 30. */
OUT_OF_LINE pair log_of_erfc(sb_real z) {
    POLYNOMIAL(rest, (z - 2) / (z + 2), SB_LOG_ERFC_FIT);
    const pair divisor = exact_sum(sb_const(1), z + z), log = logarithm(divisor.high);
    const pair square = exact_product(z, -z), large = exact_sum(square.high, -log.high);
    const pair sum = ordered_sum(large.high, rest);
    return pair_of(sum.high,
                   (sum.low + large.low) + (square.low - (log.low + divisor.low / divisor.high)));
}

SB_INLINE sb_real complementary_error_function(sb_real z) {
    const sb_real tail = exponential_of_pair(log_of_erfc(sb_min(sb_abs(z), sb_const(30))));
    const pair head = ordered_sum(sb_const(1), -z);
    return sb_select(sb_abs(z) < sb_const(0.5), head.high + sb_fma(-z, erf_excess(z), head.low),
                     sb_select(z < 0, 2 - tail, tail));
}

/* Newton's method from Winitzki's guess, which is within 0.2%. From y = 1/2 on it solves for the
 * logarithm of erfc, which keeps its digits. */
OUT_OF_LINE sb_real inverse_error_function(sb_real y) {
    const sb_real size = sb_abs(y), gap = 1 - size, w = -sb_log(gap * (1 + size));
    const sb_real b = sb_fma(w, sb_const(-0.5), sb_const(4.3307)), c = sb_abs(w) * sb_const(6.8027);
    const pair wanted = logarithm(gap);
    sb_real z = sb_sqrt(c / (sb_sqrt(sb_fma(b, b, c)) + b));
    for (int round = 0; round < SB_BY_WIDTH(2, 3); round++) {
        const sb_mask is_near = size < sb_const(0.5);
        const pair log = log_of_erfc(z);
        const sb_real miss = sb_select(is_near, sb_fma(-z, erf_excess(z), size - z),
                                       (log.high - wanted.high) + (log.low - wanted.low));
        const sb_real slope = sb_exp(sb_fma(z, z, sb_select(is_near, sb_const(0), log.high)));
        z = sb_fma(miss * slope, sb_const(HALF_ROOT_PI), z);
    }
    return with_sign_of(sb_select(size < 1, z, with_log_limits(gap, z)), y);
}

/* The standard normal's distribution function. */
SB_INLINE sb_real normal_share(sb_real x) {
    const sb_real z = x * sb_const(ROOT_HALF), size = sb_abs(z), half = z * sb_const(0.5);
    const sb_real tail = erf_tail(size) * sb_const(0.5);
    return sb_select(size < 1, sb_fma(half, erf_excess(z), half) + sb_const(0.5),
                     sb_select(x < 0, tail, 1 - tail));
}

/* The gelu of tanh's form is x sigmoid(x (GELU_LINEAR + GELU_CUBIC x^2)). */
#define GELU_LINEAR 1.5957691216057307118
#define GELU_CUBIC (GELU_LINEAR * 0.044715)

SB_INLINE sb_real gelu_logit(sb_real x) {
    return x * sb_fma(x * x, sb_const(GELU_CUBIC), sb_const(GELU_LINEAR));
}
