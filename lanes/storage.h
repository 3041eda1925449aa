/* One element of a tensor, to and from the types that kernels compute in. */
#pragma once

#include <samebits/op.h>

#include "lanes.h"

SB_INLINE float sb_float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SB_INLINE uint32_t sb_bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SB_INLINE float sb_from_bfloat16(uint16_t half) {
    return sb_float_of_bits((uint32_t)half << 16);
}

SB_INLINE float sb_from_float16(uint16_t half) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
#else
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    const uint32_t magnitude = half & 0x7FFFU;
    if (magnitude < 0x400) {
        return sb_float_of_bits(sign | sb_bits_of_float((float)magnitude * 0x1p-24F));
    }
    const uint32_t rebias = magnitude < 0x7C00 ? 127 - 15 : 255 - 31;
    return sb_float_of_bits(sign | ((magnitude << 13) + (rebias << 23)));
#endif
}

/* These two round to nearest even. The only NaN that they may be given is the canonical one. */
SB_INLINE uint16_t sb_to_bfloat16(float value) {
    const uint32_t bits = sb_bits_of_float(value);
    return bits == 0x7FFFFFFF ? 0x7FFF : (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

SB_INLINE uint16_t sb_to_float16(float value) {
#ifdef __CUDA_ARCH__
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
#else
    const uint32_t sign = sb_bits_of_float(value) >> 16 & 0x8000;
    const uint32_t magnitude = sb_bits_of_float(value) & 0x7FFFFFFF;
    if (magnitude >= sb_bits_of_float(0x1p16F)) {
        return (uint16_t)(magnitude > 0x7F800000 ? 0x7FFF : sign | 0x7C00);
    }
    if (magnitude < sb_bits_of_float(0x1p-14F)) {
        /* Next to 1/2 a float32 moves in steps of 2^-24, as a subnormal float16 does. */
        return (uint16_t)(sign | (sb_bits_of_float(fabsf(value) + 0.5F) & 0x7FF));
    }
    const uint32_t rounded = magnitude + 0xFFF + (magnitude >> 13 & 1);
    return (uint16_t)(sign | (rounded - ((127 - 15) << 23)) >> 13);
#endif
}

/* The low and the high half of the result. CUDA rounds both in one instruction. */
SB_INLINE uint32_t sb_to_half_pair(sb_type type, float low, float high) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint32_t pair;
    if (type == SB_FLOAT16) {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    }
    return pair;
#else
    return type == SB_FLOAT16 ? sb_to_float16(low) | (uint32_t)sb_to_float16(high) << 16
                              : sb_to_bfloat16(low) | (uint32_t)sb_to_bfloat16(high) << 16;
#endif
}

/* An element of an integer type, modulo 2^64. */
SB_INLINE int64_t sb_read_integer(sb_type type, const char *at) {
    switch (type) {
    case SB_BOOL:
        return *at != 0;
    case SB_INT8:
        return *(const int8_t *)at;
    case SB_INT16:
        return *(const int16_t *)at;
    case SB_INT32:
        return *(const int32_t *)at;
    case SB_UINT8:
        return *(const uint8_t *)at;
    case SB_UINT16:
        return *(const uint16_t *)at;
    case SB_UINT32:
        return *(const uint32_t *)at;
    default:
        return *(const int64_t *)at;
    }
}

/* An element of any type. Every conversion to float32 goes through here, so that a scalar and a
 * tensor of the same value round alike. */
SB_INLINE double sb_read_double(sb_type type, const char *at) {
    switch (type) {
    case SB_FLOAT16:
        return (double)sb_from_float16(*(const uint16_t *)at);
    case SB_BFLOAT16:
        return (double)sb_from_bfloat16(*(const uint16_t *)at);
    case SB_FLOAT32:
        return (double)*(const float *)at;
    case SB_FLOAT64:
        return *(const double *)at;
    case SB_UINT64:
        return (double)*(const uint64_t *)at;
    default:
        return (double)sb_read_integer(type, at);
    }
}

/* Writes a kernel's result, given as its bits: a float is rounded to `type`, and an integer keeps
 * its low bits. */
SB_INLINE void sb_write_result(sb_type type, char *at, sb_scalar_word bits) {
#if SB_BITS == 64
    (void)type;
    memcpy(__builtin_assume_aligned(at, 8), &bits, 8);
#else
    if (type == SB_FLOAT32 || type == SB_UINT32 || type == SB_INT32) {
        memcpy(__builtin_assume_aligned(at, 4), &bits, 4);
    } else if (type == SB_FLOAT16) {
        *(uint16_t *)at = sb_to_float16(sb_float_of_bits(bits));
    } else if (type == SB_BFLOAT16) {
        *(uint16_t *)at = sb_to_bfloat16(sb_float_of_bits(bits));
    } else if (type == SB_UINT16 || type == SB_INT16) {
        *(uint16_t *)at = (uint16_t)bits;
    } else {
        *(uint8_t *)at = (uint8_t)bits;
    }
#endif
}

/* Writes the low bits of an integer. */
SB_INLINE void sb_write_integer(sb_type type, char *at, uint64_t bits) {
    if (type == SB_INT64 || type == SB_UINT64) {
        *(uint64_t *)at = bits;
    } else if (type == SB_INT32 || type == SB_UINT32) {
        *(uint32_t *)at = (uint32_t)bits;
    } else if (type == SB_INT16 || type == SB_UINT16) {
        *(uint16_t *)at = (uint16_t)bits;
    } else {
        *(uint8_t *)at = (uint8_t)bits;
    }
}

SB_INLINE bool sb_is_signed_integer(sb_type type) {
    return type >= SB_INT8 && type <= SB_INT64;
}

SB_INLINE uint64_t sb_largest_integer(sb_type type) {
    const int bits = 8 << (unsigned)(type - SB_INT8) % 4; /* each sign has four widths */
    return UINT64_MAX >> (64 - bits + sb_is_signed_integer(type));
}

/* The result, as bits, of an element with a bad value: NaN, all ones or false. */
SB_INLINE sb_scalar_word sb_bad_result(sb_type type) {
    const sb_scalar_word ones = ~(sb_scalar_word)0;
    return type == SB_BOOL ? 0 : type >= SB_FLOAT16 ? ones >> 1 : ones;
}
