/* One register of AVX2 or AVX-512, and the names of its operations. Read once for each width. */

#undef SB_NATIVE
#undef SB_NATIVE_REGISTER
#if SB_REGISTER_BITS == 512 && SB_WIDTH == 32
#define SB_NATIVE(name) _mm512_##name##_ps
#define SB_NATIVE_REGISTER __m512
#elif SB_REGISTER_BITS == 512
#define SB_NATIVE(name) _mm512_##name##_pd
#define SB_NATIVE_REGISTER __m512d
#elif SB_WIDTH == 32
#define SB_NATIVE(name) _mm256_##name##_ps
#define SB_NATIVE_REGISTER __m256
#else
#define SB_NATIVE(name) _mm256_##name##_pd
#define SB_NATIVE_REGISTER __m256d
#endif
