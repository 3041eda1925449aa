/* The rejection driver, for a kernel whose retries are its first try with fresh draws. The kernel
 * defines try_first() alone, has no inputs, and takes at most two normals and two words. */
#pragma once

enum { PAIR_WORDS = 2, RETRY_WORDS = PAIR_WORDS + (int)WORDS };

SB_INLINE sb_mask try_again(const setup *law, const sb_element *element, sb_real *result) {
    sb_element fresh = *element;
    sb_normal_pair(element->word[0], element->word[1], fresh.normal);
    SB_UNROLL
    for (int i = 0; i < WORDS; i++) {
        fresh.word[i] = element->word[PAIR_WORDS + i];
    }
    return try_first(law, &fresh, result);
}

#include SB_DRIVER(rejection)
