/* Primitives for one lane: the portable CPU build, and CUDA. Read once for each width.
 * C requires fma, sqrt and floor to be exact, and libm does them in software where it must. */

#define SB_LIBM32(name) name##f
#define SB_LIBM64(name) name
#define SB_LIBM(name) SB_SIZED(SB_LIBM)(name)

#define sb_splat SB_SIZED(sb_splat)
SB_INLINE sb_real sb_splat(sb_scalar value) {
    return value;
}

#define sb_as_word SB_SIZED(sb_as_word)
SB_INLINE sb_word sb_as_word(sb_real x) {
    sb_word word;
    memcpy(&word, &x, sizeof word);
    return word;
}

#define sb_as_real SB_SIZED(sb_as_real)
SB_INLINE sb_real sb_as_real(sb_word word) {
    sb_real x;
    memcpy(&x, &word, sizeof x);
    return x;
}

#define sb_select SB_SIZED(sb_select)
SB_INLINE sb_real sb_select(sb_mask mask, sb_real yes, sb_real no) {
    return mask ? yes : no;
}

#define sb_not SB_SIZED(sb_not)
SB_INLINE sb_mask sb_not(sb_mask mask) {
    return !mask;
}

/* a <= b. On float64 lanes of a 32-bit build, GCC compiles the operator a lane at a time. */
#define sb_at_most SB_SIZED(sb_at_most)
SB_INLINE sb_mask sb_at_most(sb_real a, sb_real b) {
    return a <= b;
}

/* Bit i is lane i of the mask. */
#define sb_mask_bits SB_SIZED(sb_mask_bits)
SB_INLINE uint32_t sb_mask_bits(sb_mask mask) {
    return mask;
}

#define sb_fma SB_SIZED(sb_fma)
SB_INLINE sb_real sb_fma(sb_real a, sb_real b, sb_real c) {
    return SB_LIBM(fma)(a, b, c);
}

#define sb_sqrt SB_SIZED(sb_sqrt)
SB_INLINE sb_real sb_sqrt(sb_real x) {
    return SB_LIBM(sqrt)(x);
}

#define sb_floor SB_SIZED(sb_floor)
SB_INLINE sb_real sb_floor(sb_real x) {
    return SB_LIBM(floor)(x);
}

/* A NaN in `x` gives `bound`. Instruction sets disagree on the rest, so `bound` must be no NaN,
 * and where zeros can meet it must be +0 for sb_max and -0 for sb_min. */
#define sb_max SB_SIZED(sb_max)
SB_INLINE sb_real sb_max(sb_real x, sb_real bound) {
#ifdef __CUDA_ARCH__
    return SB_LIBM(fmax)(x, bound);
#else
    return x > bound ? x : bound;
#endif
}

#define sb_min SB_SIZED(sb_min)
SB_INLINE sb_real sb_min(sb_real x, sb_real bound) {
#ifdef __CUDA_ARCH__
    return SB_LIBM(fmin)(x, bound);
#else
    return x < bound ? x : bound;
#endif
}

/* Rounds to nearest. */
#define sb_real_of_int SB_SIZED(sb_real_of_int)
SB_INLINE sb_real sb_real_of_int(sb_int integer) {
    return (sb_real)integer;
}
