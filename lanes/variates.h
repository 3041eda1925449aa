/* From random words to standard variates. */
#ifndef SAMEBITS_LANES_VARIATES_H
#define SAMEBITS_LANES_VARIATES_H

/* sb_grid_point(word) * SB_GRID_STEP is uniform on [0, 1), exactly. */
#define SB_GRID_STEP SB_BY_WIDTH(0x1p-24F, 0x1p-53)

SB_INLINE sb_real sb_grid_point(sb_word word) {
    return sb_real_of_int((sb_int)(word >> (SB_WIDTH - SB_FRACTION_BITS - 1)));
}

SB_INLINE sb_real sb_uniform(sb_word word) {
    return sb_grid_point(word) * SB_GRID_STEP;
}

/* Uniform on (0, 1], finer near 0, down to 2^-32 or 2^-64. It leaves the word's top bit unused. */
SB_INLINE sb_real sb_positive_uniform(sb_word word) {
    const sb_real step = sb_const(SB_BY_WIDTH(0x1p-31, 0x1p-63));
    return sb_fma(sb_real_of_int((sb_int)(word & ~SB_SIGN_BIT)), step, step * sb_const(0.5));
}

/* Exponential of rate 1, up to 22.1 or 44.3. It can be a zero of either sign. */
SB_INLINE sb_real sb_exponential(sb_word word) {
    return -sb_log(sb_positive_uniform(word));
}

/* sqrt(-2 x) for a logarithm x <= 0, within 1.25 ulp. A GPU's rounded float32 root brings a branch
 * that costs a tenth of a normal, so that width does without: a constant less half of x's bits
 * gives y within 3.5% of sqrt(-2 / x), and a polynomial in -x y^2 - 2 mends that. */
SB_INLINE sb_real sb_radius_of(sb_real x) {
#if SB_BITS == 32
    const sb_scalar fit[] = {SB_ROOT_FIT32};
    const sb_real y = sb_as_real(0x9F775A86 - (sb_as_word(x) >> 1));
    const sb_real rough = -x * y;
    return sb_fma(rough, sb_horner(sb_fma(rough, y, sb_const(-2)), fit, SB_COUNT(fit)), rough);
#else
    return sb_sqrt(x * -2);
#endif
}

/* No normal is further out than this. */
#define SB_NORMAL_REACH SB_BY_WIDTH(6.7F, 9.5)

/* Two independent standard normals, up to 6.66 or 9.41, by Box and Muller (1958). The angle covers
 * half a turn and the radius takes a random sign, which spares the sine its range reduction. */
SB_INLINE void sb_normal_pair(sb_word radius_word, sb_word angle_word, sb_real pair[2]) {
    const sb_real radius =
        sb_flip_sign(sb_radius_of(sb_log(sb_positive_uniform(radius_word))), radius_word);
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

#endif
