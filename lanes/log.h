/* Logarithms. Read once for each width. */

/* ln x within 1.5 ulp, for positive, normal, finite x. */
#define sb_log SB_SIZED(sb_log)
SB_INLINE sb_real sb_log(sb_real x) {
    const sb_scalar fit[] = {SB_SIZED(SB_LOG_FIT)};
    /* x = 2^n (1 + f) with 1 + f in [sqrt(1/2), sqrt(2)); `exponent` is n, still in its field. */
    const sb_word root_half = sb_as_word(sb_const(0x1.6a09e667f3bcdp-1));
    const sb_word exponent = ((sb_as_word(x) - root_half) >> SB_FRACTION_BITS) << SB_FRACTION_BITS;
    const sb_real f = sb_as_real(sb_as_word(x) - exponent) - 1;
    const sb_real log_mantissa = sb_fma(sb_horner(f, fit, SB_COUNT(fit)) * f, f, f);
    const sb_real ln2_per_field_unit =
        sb_const(0x1.62e42fefa39efp-1 * SB_BY_WIDTH(0x1p-23, 0x1p-52));
    return sb_fma(sb_real_of_int((sb_int)exponent), ln2_per_field_unit, log_mantissa);
}

/* ln(1 + x) within 2 ulp, for finite x > -1. */
#define sb_log1p SB_SIZED(sb_log1p)
SB_INLINE sb_real sb_log1p(sb_real x) {
    const sb_real sum = x + 1;
    const sb_real lost = x - (sum - 1);
    return sb_log(sum) + lost / sum;
}
