/* Weighted draws without replacement, as a race (Efraimidis and Spirakis, 2006): item i arrives at
 * the time E / w, where E is exponential, from element i's word. The order of arrival has the law
 * of successive draws. A tie goes to the lower index. */
#pragma once

#include "../picks.h"

/* Times are integers: a float64's fraction under 12 bits of exponent, which hold any quotient. */
#define TIME_OF_BAD_WEIGHT UINT64_C(0)
#define NEVER UINT64_MAX

SB_INLINE sb_word arrival_time(sb_real weight, sb_word word) {
    const uint64_t fraction = (UINT64_C(1) << 52) - 1;
    /* Winners have a small E, so it comes from the fine end of the uniform. */
    const sb_real wait = -sb_log1p(-sb_min(sb_positive_uniform(word), sb_const(1 - 0x1p-53)));
    const sb_mask tiny = weight < sb_const(DBL_MIN);
    const sb_word bits = sb_as_word(sb_select(tiny, weight * sb_const(0x1p64), weight));
    const sb_real significand = sb_as_real((bits & fraction) | sb_as_word(sb_const(1)));
    /* As bits, these keep every quotient's exponent above 0, and undo the scaling of a
     * tiny weight. */
    const sb_word bias = sb_as_word(sb_select(tiny, sb_const(0x1p141), sb_const(0x1p77)));
    const sb_real time = sb_as_real(sb_as_word(wait / significand) - (bits & ~fraction) + bias);
    const sb_real otherwise = sb_select(weight == sb_const(0), sb_as_real(sb_splat_word(NEVER)),
                                        sb_as_real(sb_splat_word(TIME_OF_BAD_WEIGHT)));
    return sb_as_word(sb_select((weight > sb_const(0)) & sb_is_finite(weight), time, otherwise));
}

typedef struct {
    uint64_t time;
    int64_t item;
} arrival;

/* A bad weight arrives first, and spoils every draw. */
SB_INLINE int64_t item_in_place(const arrival *order, int64_t place) {
    return order[0].time == TIME_OF_BAD_WEIGHT || order[place].time == NEVER ? (int64_t)SB_NO_PICK
                                                                             : order[place].item;
}
