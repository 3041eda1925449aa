/* Integers below a bound, all exactly as likely, by Lemire (2019): the high half of word * bound,
 * unless the low half falls among the 2^64 mod bound values that would favour some. */
#pragma once

#include "picks.h"

/* A bound is at most 2^48, so all attempts fail with a probability under 2^-65000. */
SB_RARE uint64_t settle_bounded(sb_key key, uint64_t element, uint64_t word, uint64_t bound) {
    const uint64_t excess = -bound % bound;
    for (int attempt = 1; word * bound < excess && attempt <= SB_LAST_ATTEMPT; attempt++) {
        word = sb_one_block(key, sb_counter(element, attempt, 0)).word[0];
    }
    return sb_high_product(word, bound);
}

/* Whether the first word is enough, as all but one in 2^64 / bound are. */
SB_INLINE bool is_settled(uint64_t word, uint64_t bound) {
    return word * bound >= bound;
}

SB_INLINE int64_t bounded(sb_key key, uint64_t element, uint64_t word, int64_t bound) {
    return (int64_t)(is_settled(word, (uint64_t)bound)
                         ? sb_high_product(word, (uint64_t)bound)
                         : settle_bounded(key, element, word, (uint64_t)bound));
}
