/* Between whole numbers in float64 lanes and integer results. For 64-bit builds. */
#pragma once

#include "kernel/kernel.h"

/* Adding this rounds a number of magnitude under 2^51 to an integer, and leaves it in the
 * low bits. */
#define ROUNDER 0x1.8p52

/* The integer in such a sum, modulo 2^64. Unlike a cast, it is defined for any x. */
SB_INLINE sb_word word_of_rounded(sb_real sum) {
    return sb_as_word(sum) - sb_as_word(sb_const(ROUNDER));
}

/* For a whole x of magnitude under 2^51. */
SB_INLINE sb_word word_of_small(sb_real x) {
    return word_of_rounded(x + ROUNDER);
}

/* For a whole x in [0, 2^64). */
SB_INLINE sb_word word_of_whole(sb_real x) {
    const sb_real high = x + 0x1p84; /* rounded to a multiple of 2^32, which its low bits count */
    return (sb_as_word(high) << 32) + word_of_small(x - (high - 0x1p84));
}

SB_INLINE sb_word select_word(sb_mask mask, sb_word yes, sb_word no) {
    return sb_as_word(sb_select(mask, sb_as_real(yes), sb_as_real(no)));
}

SB_INLINE sb_mask select_mask(sb_mask mask, sb_mask yes, sb_mask no) {
    return (mask & yes) | (sb_not(mask) & no);
}

/* The result of an op with SB_OP_BAD_RESULTS: the count where it fits, else a bad value. */
SB_INLINE sb_real count_result(sb_word count, sb_mask fits) {
    return sb_integer_result(select_word(fits, count, sb_splat_word(sb_bad_result(SB_UINT64))));
}
