/* Inverses of the standard normal's distribution function. Read once for each width. */

/* For p in [2^-33, 1/2], within 4 ulp of the result or of 1, whichever is larger. The result tends
 * to -sqrt(-2 ln p), and the rest is smooth under the change of variable that sb_erfcx has. */
#define sb_normal_quantile SB_SIZED(sb_normal_quantile)
SB_INLINE sb_real sb_normal_quantile(sb_real p) {
    const sb_scalar fit[] = {SB_SIZED(SB_QUANTILE_FIT)};
    const sb_real radius = sb_sqrt(sb_log(p) * -2);
    return sb_horner((radius - 2) / (radius + 2), fit, SB_COUNT(fit)) - radius;
}

/* The quantile of (1 + v) / 2 for a normal cut off at 2 sigma. For |v| <= 1, within 8 ulp. */
#define sb_two_sigma_quantile SB_SIZED(sb_two_sigma_quantile)
SB_INLINE sb_real sb_two_sigma_quantile(sb_real v) {
    const sb_scalar fit[] = {SB_SIZED(SB_TWO_SIGMA_FIT)};
    const int terms = SB_COUNT(fit) / 2;
    const sb_real t = sb_fma(-v, v, sb_const(1));
    const sb_real above = sb_horner(t, fit, terms) * v, below = sb_horner(t, fit + terms, terms);
#if SB_WIDTH == 32
    /* A GPU's rounded division brings a branch. A constant less the bits is an inverse within 5.1%,
     * and two steps cube that error and then square it. */
    const sb_real rough = sb_as_real(0x7EF311C7 - sb_as_word(below));
    const sb_real miss = sb_fma(-below, rough, sb_const(1));
    const sb_real inverse = sb_fma(sb_fma(miss, miss, miss), rough, rough), near = above * inverse;
    return sb_fma(sb_fma(-below, near, above), inverse, near);
#else
    return above / below;
#endif
}
