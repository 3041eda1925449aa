/* The scaled complementary error function. Read once for each width. */

/* The change of variable follows Shepherd and Laframboise (1981): it maps the half line to [-1, 1),
 * where one polynomial serves. `inverse` is 1 / (z + SB_ERFCX_SHIFT). */
#define sb_erfcx_from SB_SIZED(sb_erfcx_from)
SB_INLINE sb_real sb_erfcx_from(sb_real inverse) {
    const sb_scalar fit[] = {SB_SIZED(SB_ERFCX_FIT)};
    const sb_real t = sb_fma(inverse, sb_const(-2 * SB_ERFCX_SHIFT), sb_const(1));
    return sb_horner(t, fit, SB_COUNT(fit)) * inverse;
}

/* e^(z^2) erfc(z) within 8 ulp, for z >= 0. */
#define sb_erfcx SB_SIZED(sb_erfcx)
SB_INLINE sb_real sb_erfcx(sb_real z) {
    return sb_erfcx_from(sb_const(1) / (z + sb_const(SB_ERFCX_SHIFT)));
}
