/* Primitives for AVX2, AVX-512 and NEON; primitives_scalar.h states their contracts.
 * Read once for each width. In a 32-bit build, float64 lanes take two registers. */

#ifdef SB_ISA_NEON
#include "native_neon.h"
#else
#include "native_x86.h"
#endif

#define SB_PARTS (SB_WIDTH / SB_BITS)
#define SB_EACH_PART SB_UNROLL for (int i = 0; i < SB_PARTS; i++)

#define sb_registers SB_SIZED(sb_registers)
typedef union {
    sb_real lanes;
    SB_NATIVE_REGISTER part[SB_PARTS];
} sb_registers;

#define sb_splat SB_SIZED(sb_splat)
SB_INLINE sb_real sb_splat(sb_scalar value) {
    sb_registers result;
    SB_EACH_PART {
        result.part[i] = SB_NATIVE(set1)(value);
    }
    return result.lanes;
}

#define sb_as_word SB_SIZED(sb_as_word)
SB_INLINE sb_word sb_as_word(sb_real x) {
    return (sb_word)x;
}

#define sb_as_real SB_SIZED(sb_as_real)
SB_INLINE sb_real sb_as_real(sb_word word) {
    return (sb_real)word;
}

#define sb_select SB_SIZED(sb_select)
SB_INLINE sb_real sb_select(sb_mask mask, sb_real yes, sb_real no) {
#if defined __clang__ && defined __AVX512F__
    /* Clang may merge a select with the bit operations before it into one masked vpternlog, and
     * give that the wrong truth table (llvm-project#157929). This hides where both sides came from.
     */
    sb_registers first = {yes}, second = {no};
    SB_EACH_PART {
        __asm__("" : "+v"(first.part[i]));
        __asm__("" : "+v"(second.part[i]));
    }
    yes = first.lanes;
    no = second.lanes;
#endif
    return (sb_real)((mask & (sb_mask)yes) | (~mask & (sb_mask)no));
}

#define sb_not SB_SIZED(sb_not)
SB_INLINE sb_mask sb_not(sb_mask mask) {
    return ~mask;
}

#define sb_at_most SB_SIZED(sb_at_most)
SB_INLINE sb_mask sb_at_most(sb_real a, sb_real b) {
    const sb_registers left = {a}, right = {b};
    sb_registers result;
    SB_EACH_PART {
        result.part[i] = (SB_NATIVE_REGISTER)(left.part[i] <= right.part[i]);
    }
    return (sb_mask)result.lanes;
}

#define sb_mask_bits SB_SIZED(sb_mask_bits)
SB_INLINE uint32_t sb_mask_bits(sb_mask mask) {
    const sb_registers signs = {(sb_real)mask};
    uint32_t bits = 0;
    SB_EACH_PART {
#if SB_REGISTER_BITS == 512
        const uint32_t part =
            SB_BY_WIDTH(_mm512_movepi32_mask, _mm512_movepi64_mask)((__m512i)signs.part[i]);
#else
        const uint32_t part = (uint32_t)SB_NATIVE(movemask)(signs.part[i]);
#endif
        bits |= part << (i * SB_LANES / SB_PARTS);
    }
    return bits;
}

#define sb_fma SB_SIZED(sb_fma)
SB_INLINE sb_real sb_fma(sb_real a, sb_real b, sb_real c) {
    const sb_registers left = {a}, right = {b};
    sb_registers sum = {c};
    SB_EACH_PART {
        sum.part[i] = SB_NATIVE(fmadd)(left.part[i], right.part[i], sum.part[i]);
    }
    return sum.lanes;
}

#define sb_sqrt SB_SIZED(sb_sqrt)
SB_INLINE sb_real sb_sqrt(sb_real x) {
    sb_registers result = {x};
    SB_EACH_PART {
        result.part[i] = SB_NATIVE(sqrt)(result.part[i]);
    }
    return result.lanes;
}

#define sb_floor SB_SIZED(sb_floor)
SB_INLINE sb_real sb_floor(sb_real x) {
    sb_registers result = {x};
    SB_EACH_PART {
        result.part[i] = SB_NATIVE(floor)(result.part[i]);
    }
    return result.lanes;
}

#define sb_max SB_SIZED(sb_max)
SB_INLINE sb_real sb_max(sb_real x, sb_real bound) {
    const sb_registers limit = {bound};
    sb_registers result = {x};
    SB_EACH_PART {
        result.part[i] = SB_NATIVE(max)(result.part[i], limit.part[i]);
    }
    return result.lanes;
}

#define sb_min SB_SIZED(sb_min)
SB_INLINE sb_real sb_min(sb_real x, sb_real bound) {
    const sb_registers limit = {bound};
    sb_registers result = {x};
    SB_EACH_PART {
        result.part[i] = SB_NATIVE(min)(result.part[i], limit.part[i]);
    }
    return result.lanes;
}

#define sb_real_of_int SB_SIZED(sb_real_of_int)
SB_INLINE sb_real sb_real_of_int(sb_int integer) {
#if SB_REGISTER_BITS == 256 && SB_WIDTH == 64
    /* AVX2 has no such conversion. Each half is planted in a mantissa, exactly; their sum rounds
     * once. The high half is offset by 2^63 to make it unsigned. */
    const sb_word word = (sb_word)integer;
    const sb_real high = (sb_real)((word >> 32) ^ UINT64_C(0x4530000080000000));
    const sb_real low = (sb_real)((word & 0xFFFFFFFF) | UINT64_C(0x4330000000000000));
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
#else
    return SB_CONVERT(integer, sb_real);
#endif
}
