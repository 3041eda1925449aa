/* A uniform order: each index draws a random number, and they line up by those (Knuth, The Art of
 * Computer Programming 2, 3.4.2). The number is its 32-bit word, followed by the 128 bits of its
 * first retry. Some two of 2^32 indices share all of that with a probability under 2^-97. */
#pragma once

#include "picks.h"

SB_RARE bool wins_tie(sb_key key, uint32_t index, uint32_t other) {
    const sb_word_pair own = sb_one_block(key, sb_counter(index, 1, 0));
    const sb_word_pair rival = sb_one_block(key, sb_counter(other, 1, 0));
    if (own.word[0] != rival.word[0]) {
        return own.word[0] < rival.word[0];
    }
    return own.word[1] != rival.word[1] ? own.word[1] < rival.word[1] : index < other;
}
