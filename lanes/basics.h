/* Small helpers over the primitives. Read once for each width. */

/* Write every fractional constant this way: a bare 0.5 would widen a CUDA float to double. */
#define sb_const(value) sb_splat((sb_scalar)(value))

#define sb_splat_word SB_SIZED(sb_splat_word)
SB_INLINE sb_word sb_splat_word(sb_scalar_word value) {
    const sb_word zero = {0};
    return zero + value;
}

#define sb_splat_mask SB_SIZED(sb_splat_mask)
SB_INLINE sb_mask sb_splat_mask(bool value) {
    return sb_splat_word(value) != 0;
}

/* For skipping work that no lane needs. A lane's result must never depend on the answer. */
#define sb_any SB_SIZED(sb_any)
SB_INLINE bool sb_any(sb_mask mask) {
    return sb_mask_bits(mask) != 0;
}

#define sb_nan SB_SIZED(sb_nan)
SB_INLINE sb_real sb_nan(void) {
    return sb_as_real(sb_splat_word(SB_NAN_BITS));
}

#define sb_is_nan SB_SIZED(sb_is_nan)
SB_INLINE sb_mask sb_is_nan(sb_real x) {
    return x != x; /* NOLINT(misc-redundant-expression) */
}

/* Devices differ in the sign and payload of the NaNs that they make. */
#define sb_canonical SB_SIZED(sb_canonical)
SB_INLINE sb_real sb_canonical(sb_real x) {
    return sb_select(sb_is_nan(x), sb_nan(), x);
}

#define sb_abs SB_SIZED(sb_abs)
SB_INLINE sb_real sb_abs(sb_real x) {
#if SB_LANES == 1
    return SB_LIBM(fabs)(x);
#else
    return sb_as_real(sb_as_word(x) & ~SB_SIGN_BIT);
#endif
}

#define sb_is_finite SB_SIZED(sb_is_finite)
SB_INLINE sb_mask sb_is_finite(sb_real x) {
    return sb_abs(x) <= SB_LARGEST;
}

/* Negates x where the top bit of `sign` is set. */
#define sb_flip_sign SB_SIZED(sb_flip_sign)
SB_INLINE sb_real sb_flip_sign(sb_real x, sb_word sign) {
    return sb_as_real(sb_as_word(x) ^ (sign & SB_SIGN_BIT));
}

#define sb_horner SB_SIZED(sb_horner)
SB_INLINE sb_real sb_horner(sb_real x, const sb_scalar *coefficients, int count) {
    sb_real sum = sb_splat(coefficients[count - 1]);
    SB_UNROLL
    for (int power = count - 2; power >= 0; power--) {
        sum = sb_fma(sum, x, sb_splat(coefficients[power]));
    }
    return sum;
}
