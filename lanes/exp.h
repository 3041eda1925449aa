/* Exponentials. Read once for each width. */

/* Adding this to a small number rounds it to an integer, and leaves that integer in the low bits
 * of the sum as a biased exponent. */
#define SB_EXPONENT_ROUNDER (SB_BY_WIDTH(0x1.8p23F, 0x1.8p52) + SB_EXPONENT_BIAS)

/* Past this, e^-x is so near the subnormals that products of it would fall in, and a subnormal
 * costs some CPUs a hundred cycles. */
#define SB_DECAY_LIMIT SB_BY_WIDTH(80.0F, 690.0)

/* x = n ln 2 + rest, and e^rest = 1 + rest * slope. */
#define sb_exp_parts SB_SIZED(sb_exp_parts)
typedef struct {
    sb_real n, rest, slope;
} sb_exp_parts;

/* The part n is left with `rounder` added. Any gives the same n, since no x makes a tie. */
#define sb_split_exp_by SB_SIZED(sb_split_exp_by)
SB_INLINE sb_exp_parts sb_split_exp_by(sb_real x, sb_scalar rounder) {
    const sb_scalar fit[] = {SB_SIZED(SB_EXP_FIT)};
    const sb_real minus_ln2 = sb_const(-0x1.62e42fefa39efp-1);
    const sb_real minus_ln2_rest = sb_splat(SB_BY_WIDTH(0x1.05c61p-29F, -0x1.abc9e3b39803fp-56));
    sb_exp_parts parts;
    parts.n = sb_fma(x, sb_const(0x1.71547652b82fep0), sb_splat(rounder));
    const sb_real whole = parts.n - rounder;
    parts.rest = sb_fma(whole, minus_ln2_rest, sb_fma(whole, minus_ln2, x));
    parts.slope = sb_fma(sb_horner(parts.rest, fit, SB_COUNT(fit)), parts.rest, sb_const(1));
    return parts;
}

#define sb_split_exp SB_SIZED(sb_split_exp)
SB_INLINE sb_exp_parts sb_split_exp(sb_real x) {
    return sb_split_exp_by(x, SB_EXPONENT_ROUNDER);
}

/* 2^n, from n + SB_EXPONENT_ROUNDER. */
#define sb_power_of_two SB_SIZED(sb_power_of_two)
SB_INLINE sb_real sb_power_of_two(sb_real rounded) {
    return sb_as_real(sb_as_word(rounded) << SB_FRACTION_BITS);
}

/* e^x within 1 ulp, subnormal results included. NaN gives 0. */
#define sb_exp SB_SIZED(sb_exp)
SB_INLINE sb_real sb_exp(sb_real x) {
    const sb_real limit = sb_splat(SB_BY_WIDTH(110.0F, 750.0));
    const sb_exp_parts parts = sb_split_exp(sb_min(sb_max(x, -limit), limit));
    /* 2^n can leave the normal range, so it is applied in halves: the first goes straight into the
     * exponent, and only the second rounds. */
    const sb_word n = sb_as_word(parts.n) - sb_as_word(sb_splat(SB_EXPONENT_ROUNDER));
    const sb_word half = (n >> 1) << SB_FRACTION_BITS;
    const sb_real mantissa = sb_fma(parts.slope, parts.rest, sb_const(1));
    return sb_as_real(sb_as_word(mantissa) + half) *
           sb_as_real(sb_as_word(sb_power_of_two(parts.n)) - half);
}

/* The bits of sb_exp, for |x| <= SB_DECAY_LIMIT. */
#define sb_moderate_exp SB_SIZED(sb_moderate_exp)
SB_INLINE sb_real sb_moderate_exp(sb_real x) {
    const sb_exp_parts parts = sb_split_exp(x);
    return sb_fma(parts.slope, parts.rest, sb_const(1)) * sb_power_of_two(parts.n);
}

/* e^x times 2^lift, where that is a normal number. */
#define sb_lifted_exp SB_SIZED(sb_lifted_exp)
SB_INLINE sb_real sb_lifted_exp(sb_real x, sb_scalar lift) {
    const sb_exp_parts parts = sb_split_exp_by(x, SB_EXPONENT_ROUNDER - SB_EXPONENT_BIAS + lift);
    const sb_real mantissa = sb_fma(parts.slope, parts.rest, sb_const(1));
    return sb_as_real(sb_as_word(mantissa) + (sb_as_word(parts.n) << SB_FRACTION_BITS));
}

/* sb_moderate_exp in one step less, but a NaN gives any number. */
#define sb_exp_in_range SB_SIZED(sb_exp_in_range)
SB_INLINE sb_real sb_exp_in_range(sb_real x) {
    return sb_lifted_exp(x, 0);
}

/* e^-x for x >= 0 within 1 ulp, or 0 past SB_DECAY_LIMIT. NaN stays NaN. */
#define sb_decay SB_SIZED(sb_decay)
SB_INLINE sb_real sb_decay(sb_real x) {
    return sb_select(x > SB_DECAY_LIMIT, sb_const(0), sb_moderate_exp(-x));
}

/* e^x - 1 within 2.5 ulp. NaN stays NaN. */
#define sb_expm1 SB_SIZED(sb_expm1)
SB_INLINE sb_real sb_expm1(sb_real x) {
    const sb_exp_parts parts = sb_split_exp(x);
    const sb_real scale = sb_power_of_two(parts.n);
    const sb_real near = sb_fma(parts.slope * parts.rest, scale, scale - 1);
    return sb_select(sb_abs(x) > 40, sb_exp(x) - 1, near);
}
