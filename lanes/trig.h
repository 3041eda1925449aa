/* Sine and cosine of pi t, for |t| <= 1/2. Read once for each width. */

/* Within 3 ulp. */
#define sb_sin_pi SB_SIZED(sb_sin_pi)
SB_INLINE sb_real sb_sin_pi(sb_real t) {
    const sb_scalar fit[] = {SB_SIZED(SB_SIN_PI_FIT)};
    return t * sb_horner(t * t, fit, SB_COUNT(fit));
}

/* Within 1.25 ulp of 1: the error is absolute, so use sb_sin_pi(1/2 - |t|) to divide by it. */
#define sb_cos_pi SB_SIZED(sb_cos_pi)
SB_INLINE sb_real sb_cos_pi(sb_real t) {
    const sb_scalar fit[] = {SB_SIZED(SB_COS_PI_FIT)};
    const sb_real square = t * t;
    return sb_fma(sb_horner(square, fit, SB_COUNT(fit)), square, sb_const(1));
}
