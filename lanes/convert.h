/* Between the build's own width and the 64-bit lanes; and lanes to and from memory. */
#pragma once

#include "arithmetic.h"

SB_INLINE sb_real64 sb_widen(sb_real x) {
    return SB_CONVERT(x, sb_real64);
}

/* Rounds to nearest. */
SB_INLINE sb_real sb_narrow(sb_real64 x) {
    return SB_CONVERT(x, sb_real);
}

SB_INLINE sb_mask sb_narrow_mask(sb_mask64 mask) {
    return SB_CONVERT(mask, sb_mask);
}

/* Keeps the low bits. */
SB_INLINE sb_word sb_narrow_word(sb_word64 word) {
    return SB_CONVERT(word, sb_word);
}

SB_INLINE sb_real sb_load(const void *source) {
    sb_real x;
    memcpy(&x, source, sizeof x);
    return x;
}

SB_INLINE void sb_store(void *target, sb_real x) {
    memcpy(target, &x, sizeof x);
}

SB_INLINE sb_scalar sb_first_lane(sb_real x) {
    sb_scalar lane;
    memcpy(&lane, &x, sizeof lane);
    return lane;
}

/* first, first + 1, ... */
SB_INLINE sb_real sb_count_from(sb_scalar first) {
#if SB_LANES == 1
    return first;
#else
    static const sb_scalar steps[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return sb_load(steps) + first;
#endif
}
