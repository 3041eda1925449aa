/* One register of NEON, and its operations under the names and rules of their x86 counterparts.
 * Read once for each width. */

#undef SB_NEON
#undef SB_NATIVE_REGISTER
#if SB_WIDTH == 32
#define SB_NEON(name) name##_f32
#define SB_NATIVE_REGISTER float32x4_t
#else
#define SB_NEON(name) name##_f64
#define SB_NATIVE_REGISTER float64x2_t
#endif

#define SB_NATIVE(name) SB_SIZED(sb_neon_##name)

SB_INLINE SB_NATIVE_REGISTER SB_NATIVE(set1)(sb_scalar value) {
    return SB_NEON(vdupq_n)(value);
}

/* Each lane must be all ones or all zeros. */
SB_INLINE uint64_t SB_NATIVE(movemask)(SB_NATIVE_REGISTER mask) {
#if SB_WIDTH == 32
    return vaddvq_u32((uint32x4_t)mask & (uint32x4_t){1, 2, 4, 8});
#else
    return vaddvq_u64((uint64x2_t)mask & (uint64x2_t){1, 2});
#endif
}

SB_INLINE SB_NATIVE_REGISTER SB_NATIVE(fmadd)(SB_NATIVE_REGISTER a, SB_NATIVE_REGISTER b,
                                              SB_NATIVE_REGISTER c) {
    return SB_NEON(vfmaq)(c, a, b);
}

SB_INLINE SB_NATIVE_REGISTER SB_NATIVE(sqrt)(SB_NATIVE_REGISTER x) {
    return SB_NEON(vsqrtq)(x);
}

SB_INLINE SB_NATIVE_REGISTER SB_NATIVE(floor)(SB_NATIVE_REGISTER x) {
    return SB_NEON(vrndmq)(x);
}

/* These two give b for a NaN in either. FMAX would give the NaN, as would FMAXNM if it signals. */
SB_INLINE SB_NATIVE_REGISTER SB_NATIVE(max)(SB_NATIVE_REGISTER a, SB_NATIVE_REGISTER b) {
    return SB_NEON(vbslq)(SB_NEON(vcgtq)(a, b), a, b);
}

SB_INLINE SB_NATIVE_REGISTER SB_NATIVE(min)(SB_NATIVE_REGISTER a, SB_NATIVE_REGISTER b) {
    return SB_NEON(vbslq)(SB_NEON(vcltq)(a, b), a, b);
}
