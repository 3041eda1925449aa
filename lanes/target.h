/* What this build is for: the instruction set, the width and the compiler's spellings. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || FLT_EVAL_METHOD == 1 || FLT_EVAL_METHOD == 2
#error "samebits needs IEEE 754 arithmetic: no fast math and no x87"
#endif

#ifndef SB_BITS
#define SB_BITS 64
#endif

#if defined(SB_ISA_AVX512)
#include <immintrin.h>
#define SB_ISA avx512
#define SB_REGISTER_BITS 512
#elif defined(SB_ISA_AVX2)
#include <immintrin.h>
#define SB_ISA avx2
#define SB_REGISTER_BITS 256
#elif defined(SB_ISA_NEON)
#include <arm_neon.h>
#define SB_ISA neon
#define SB_REGISTER_BITS 128
#else
#define SB_ISA scalar
#define SB_REGISTER_BITS SB_BITS
#endif

#define SB_CACHE_LINE 64
#define SB_LANES (SB_REGISTER_BITS / SB_BITS)

#ifdef __CUDACC__
#define SB_INLINE static __host__ __device__ __forceinline__
/* For a long, seldom taken path, which a GPU would otherwise unroll many times over. */
#define SB_RARE static __host__ __device__ __noinline__
#else
#define SB_INLINE static inline __attribute__((always_inline))
#define SB_RARE SB_INLINE
#endif

#if defined(__CUDA_ARCH__)
#define SB_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define SB_UNROLL
#else
#define SB_UNROLL _Pragma("GCC unroll 32")
#endif

#define SB_PASTE_TOKENS(a, b) a##b
#define SB_PASTE(a, b) SB_PASTE_TOKENS(a, b)
#define SB_QUOTE_TOKEN(token) #token
#define SB_QUOTE(token) SB_QUOTE_TOKEN(token)
#define SB_SIZED(name) SB_PASTE(name, SB_WIDTH)
#define SB_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
