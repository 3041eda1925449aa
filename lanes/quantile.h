/* The inverse of the standard normal's distribution function. Read once for each width. */

/* For p in [2^-33, 1/2], within 4 ulp of the result or of 1, whichever is larger. The result tends
 * to -sqrt(-2 ln p), and the rest is smooth under the change of variable that sb_erfcx has. */
#define sb_normal_quantile SB_SIZED(sb_normal_quantile)
SB_INLINE sb_real sb_normal_quantile(sb_real p) {
    const sb_scalar fit[] = {SB_SIZED(SB_QUANTILE_FIT)};
    const sb_real radius = sb_sqrt(sb_log(p) * -2);
    return sb_horner((radius - 2) / (radius + 2), fit, SB_COUNT(fit)) - radius;
}
