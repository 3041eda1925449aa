/* Exponentials, logarithms and powers over the whole range of the floats. They carry pairs, so
 * little but their last step rounds. Except in power(), a NaN is the caller's to pass on. */
#pragma once

#include "coefficients.h"
#include "kernel/kernel.h"
#include "pairs.h"

/* For a long function, of which one copy serves all callers. */
#define OUT_OF_LINE SB_BY_BACKEND(static __attribute__((noinline, unused)), SB_RARE)

/* The polynomial with these coefficients. */
#define POLYNOMIAL(name, x, fit)                                                                   \
    const sb_scalar name##_fit[] = {SB_SIZED(fit)};                                                \
    const sb_real name = sb_horner(x, name##_fit, SB_COUNT(name##_fit))

#define LN2 constant_pair(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56)
#define LOG2_E constant_pair(0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56)
#define LOG10_E constant_pair(0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57)

/* Past this, an exponential is 0 or infinite. */
#define EXP_LIMIT SB_BY_WIDTH(110.0F, 750.0)

SB_INLINE sb_real with_sign_of(sb_real size, sb_real x) {
    return sb_flip_sign(sb_abs(size), sb_as_word(x));
}

/* e^x = 2^n (1 + growth). `n` comes with SB_EXPONENT_ROUNDER added. */
SB_INLINE pair split_exponential(pair x, sb_real *n) {
    *n = sb_fma(x.high, LOG2_E.high, sb_splat(SB_EXPONENT_ROUNDER));
    const sb_real whole = SB_EXPONENT_ROUNDER - *n;
    const pair rest = pair_of(sb_fma(whole, LN2.high, x.high), sb_fma(whole, LN2.low, x.low));
    const sb_real r = rounded(rest);
    POLYNOMIAL(curve, r, SB_EXP_FIT);
    return pair_of(rest.high, sb_fma(r * r, curve, rest.low));
}

SB_INLINE sb_real exponential_of_pair(pair x) {
    sb_real n;
    const sb_real high = sb_min(sb_max(x.high, sb_splat(-EXP_LIMIT)), sb_splat(EXP_LIMIT));
    const pair growth =
        split_exponential(pair_of(high, sb_select(high == x.high, x.low, sb_const(0))), &n);
    const pair head = ordered_sum(sb_const(1), growth.high);
    /* As in sb_exp, 2^n is applied in halves. */
    const sb_word half = ((sb_as_word(n) - sb_as_word(sb_splat(SB_EXPONENT_ROUNDER))) >> 1)
                         << SB_FRACTION_BITS;
    return sb_as_real(sb_as_word(head.high + (head.low + growth.low)) + half) *
           sb_as_real(sb_as_word(sb_power_of_two(n)) - half);
}

SB_INLINE sb_real exponential(sb_real x) {
    return exponential_of_pair(pair_of(x, sb_const(0)));
}

SB_INLINE sb_real exponential_minus_one(sb_real x) {
    const sb_real limit = sb_const(40); /* beyond which the 1 is all, or nothing */
    sb_real n;
    const pair growth = split_exponential(pair_of(sb_max(x, -limit), sb_const(0)), &n);
    const sb_real scale = sb_power_of_two(n);
    const pair whole = exact_sum(scale, sb_const(-1));
    const pair head = exact_sum(whole.high, scale * growth.high);
    const sb_real near = head.high + sb_fma(scale, growth.low, head.low + whole.low);
    return with_sign_of(sb_any(x > limit) ? sb_select(x > limit, exponential(x), near) : near, x);
}

/* For finite x > 0. With x = 2^n (1 + f), ln(1 + f) is 2 atanh(s) for s = f / (2 + f). */
OUT_OF_LINE pair logarithm(sb_real x) {
    const sb_mask subnormal = x < SB_SMALLEST_NORMAL;
    const sb_word bits = sb_as_word(sb_select(subnormal, x * sb_const(0x1p54), x));
    const sb_word root_half = sb_as_word(sb_const(0x1.6a09e667f3bcdp-1));
    const sb_word field = ((bits - root_half) >> SB_FRACTION_BITS) << SB_FRACTION_BITS;
    const sb_real n = sb_fma(sb_real_of_int((sb_int)field), sb_const(SB_BY_WIDTH(0x1p-23, 0x1p-52)),
                             sb_select(subnormal, sb_const(-54), sb_const(0)));
    const sb_real f = sb_as_real(bits - field) - 1;

    const pair divisor = ordered_sum(sb_const(2), f);
    const sb_real inverse = 1 / divisor.high, s = f * inverse;
    const sb_real s_low = sb_fma(-s, divisor.low, sb_fma(-s, divisor.high, f)) * inverse;
    const pair square = exact_product(s, s);
    const pair two_thirds = constant_pair(0x1.5555555555555p-1, 0x1.5555555555555p-55);
    POLYNOMIAL(rest, square.high, SB_ATANH_FIT);
    pair series = ordered_sum(two_thirds.high, square.high * rest);
    series.low += two_thirds.low;
    const pair tail = pair_product(scaled_pair(square, s), series);
    const sb_real slope =
        sb_fma(sb_fma(square.high, sb_const(2), sb_const(2)), square.high, sb_const(2));

    const pair fraction = ordered_sum(s + s, tail.high), whole = scaled_pair(LN2, n);
    const pair sum = ordered_sum(whole.high, fraction.high);
    return ordered_sum(sum.high,
                       (sum.low + whole.low) + (fraction.low + sb_fma(s_low, slope, tail.low)));
}

/* `log` where x is finite and above 0; else what any logarithm of x is. */
SB_INLINE sb_real with_log_limits(sb_real x, sb_real log) {
    const sb_real limit = sb_select(x == 0, sb_splat(-SB_INFINITY), sb_select(x > 0, x, sb_nan()));
    return sb_select((x > 0) & (x < SB_INFINITY), log, limit);
}

SB_INLINE sb_real logarithm_times(sb_real x, pair factor) {
    return with_log_limits(x, rounded(pair_product(logarithm(x), factor)));
}

SB_INLINE sb_real logarithm_of_one_plus(sb_real x) {
    const pair sum = exact_sum(sb_const(1), x), log = logarithm(sum.high);
    const sb_real result = log.high + (log.low + sum.low / sum.high);
    return with_log_limits(sum.high, with_sign_of(result, x));
}

/* C's pow. */
OUT_OF_LINE sb_real any_power(sb_real x, sb_real y) {
    const sb_real size = sb_abs(x);
    pair log = logarithm(size);
    log.high = with_log_limits(size, log.high);
    const sb_mask is_whole = sb_floor(y) == y, is_odd = is_whole & (sb_floor(y / 2) * 2 != y);
    const sb_real result = sb_select(size == 1, size, exponential_of_pair(scaled_pair(log, y)));
    const sb_mask undefined =
        sb_is_nan(x) | sb_is_nan(y) | ((x < 0) & sb_is_finite(x) & sb_not(is_whole));
    return sb_select(
        (y == 0) | (x == 1), sb_const(1),
        sb_select(undefined, sb_nan(), sb_select(is_odd, with_sign_of(result, x), result)));
}

/* As in PyTorch, a square and a cube are products. */
SB_INLINE sb_real power(sb_real x, sb_real y) {
    const sb_mask is_other = (y != 1) & (y != 2) & (y != 3);
    const sb_real product = sb_select(y == 1, x, sb_select(y == 2, x * x, x * x * x));
    return sb_any(is_other) ? sb_select(is_other, any_power(x, y), product) : product;
}
