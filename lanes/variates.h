/* From random words to standard variates. */
#pragma once

#include "convert.h"

/* sb_grid_point(word) * SB_GRID_STEP is uniform on [0, 1), exactly. */
#define SB_GRID_STEP SB_BY_WIDTH(0x1p-24F, 0x1p-53)

SB_INLINE sb_real sb_grid_point(sb_word word) {
    return sb_real_of_int((sb_int)(word >> (SB_WIDTH - SB_FRACTION_BITS - 1)));
}

SB_INLINE sb_real sb_uniform(sb_word word) {
    return sb_grid_point(word) * SB_GRID_STEP;
}

/* The middle of one of 2^32 or 2^64 equal parts of (-1, 1), rounded. */
SB_INLINE sb_real sb_signed_uniform(sb_word word) {
    const sb_real step = sb_const(SB_BY_WIDTH(0x1p-31, 0x1p-63));
    return sb_fma(sb_real_of_int((sb_int)word), step, step * sb_const(0.5));
}

/* Uniform on (0, 1], finer near 0, down to 2^-32 or 2^-64. It leaves the word's top bit unused. */
SB_INLINE sb_real sb_positive_uniform(sb_word word) {
    return sb_signed_uniform(word & ~SB_SIGN_BIT);
}

/* Exponential of rate 1, up to 22.1 or 44.3. It can be a zero of either sign. */
SB_INLINE sb_real sb_exponential(sb_word word) {
    return -sb_log(sb_positive_uniform(word));
}

#if SB_BITS == 32
/* sqrt(-2 ln |u|) within 2.1 ulp, for a normal |u| <= 1, negated where `sign` is odd. This is half
 * the work of a normal, so it has a logarithm and a root of its own. */
SB_INLINE sb_real sb_radius_of(sb_real u, sb_word sign) {
    const sb_scalar log_fit[] = {SB_FIELD_LOG_FIT32}, root_fit[] = {SB_ROOT_FIT32};
    /* |u| = 2^-n (1 + f) as in sb_log, and x = -log2 |u| in units of the exponent's field. */
    const sb_word n = (sb_as_word(sb_const(0x1.6a09e4p0)) - sb_as_word(u)) & 0x7F800000;
    const sb_real f = sb_abs(sb_as_real(sb_as_word(u) + n)) - 1;
    const sb_real x =
        sb_fma(sb_horner(f, log_fit, SB_COUNT(log_fit)), f, sb_real_of_int((sb_int)n));
    /* A GPU's rounded root brings a branch. A constant less half of x's bits gives y within 3.2% of
     * sqrt(SB_RADIUS_UNIT / x), and a polynomial mends that. The same shift brings in the sign. */
    const sb_real y = sb_as_real(0x59933800 - (sb_as_word(x) >> 1 | sign << 31));
    const sb_real rough = x * y, miss = sb_fma(rough, y, sb_splat(-SB_RADIUS_UNIT));
    return sb_fma(rough, sb_horner(miss, root_fit, SB_COUNT(root_fit)), rough);
}
#else
SB_INLINE sb_real sb_radius_of(sb_real u, sb_word sign) {
    return sb_flip_sign(sb_sqrt(sb_log(sb_abs(u)) * -2), sign << 63);
}
#endif

/* No normal is further out than this. */
#define SB_NORMAL_REACH SB_BY_WIDTH(6.7F, 9.5)

/* Two independent standard normals, up to 6.66 or 9.41, by Box and Muller (1958). The angle covers
 * half a turn, and its lowest bit adds the other half, which spares the sine a range reduction. */
SB_INLINE void sb_normal_pair(sb_word radius_word, sb_word angle_word, sb_real pair[2]) {
    const sb_real radius = sb_radius_of(sb_signed_uniform(radius_word), angle_word);
    const sb_real t = sb_real_of_int((sb_int)angle_word) * sb_const(SB_BY_WIDTH(0x1p-32, 0x1p-64));
    pair[0] = radius * sb_cos_pi(t);
    pair[1] = radius * sb_sin_pi(t);
}

/* An event of probability p, decided in two steps. 32 random bits settle it unless they tie with
 * `threshold`; a second word then settles it by `rest`. So p counts down to 2^-56. */
typedef struct {
    sb_word threshold;
    sb_real rest;
} sb_chance;

SB_INLINE sb_chance sb_chance_of(sb_real64 p) {
    const sb_real64 scaled = p * 0x1p32;
    const sb_real64 whole = sb_min64(sb_floor64(scaled), sb_splat64(0x1p32 - 1));
    const sb_word64 integer = sb_as_word64(whole + 0x1p52) & 0xFFFFFFFF;
    const sb_chance chance = {sb_narrow_word(integer), sb_narrow(scaled - whole)};
    return chance;
}

/* Returns the lanes that this word settles. */
SB_INLINE sb_mask sb_try_chance(sb_chance chance, sb_word word, sb_mask *happens) {
    const sb_word top = word >> (SB_WIDTH - 32);
    *happens = top < chance.threshold;
    return top != chance.threshold;
}

SB_INLINE sb_mask sb_break_tie(sb_chance chance, sb_word word) {
    return sb_uniform(word) < chance.rest;
}
