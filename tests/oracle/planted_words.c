#include "planted_words.h"

#include <Random123/philox.h>

#include "expect.h"

/* The counter that gives a block. A round is undone by its multipliers' inverses modulo 2^32. */
static sb_key counter_of(sb_key key, sb_key block) {
    for (uint32_t round = 10; round-- > 0;) {
        const uint32_t first = block.words[3] * 0x991A7CDBU, third = block.words[1] * 0x6D7CAE67U;
        const uint32_t high_first = (uint32_t)((uint64_t)first * PHILOX_M4x32_0 >> 32);
        const uint32_t high_third = (uint32_t)((uint64_t)third * PHILOX_M4x32_1 >> 32);
        block =
            (sb_key){{first, block.words[0] ^ high_third ^ (key.words[0] + round * PHILOX_W32_0),
                      third, block.words[2] ^ high_first ^ (key.words[1] + round * PHILOX_W32_1)}};
    }
    return block;
}

/* The stream is ours to choose, so one block in 2^18 has a counter that some element uses. */
word_place place_of_word(const char *op, int bits, uint64_t word) {
    const sb_key op_key = reference_op_key(KEY(1), op);
    const uint64_t per_block = 128 / (uint64_t)bits;
    for (uint64_t filler = 0;; filler++) {
        const sb_key counter = counter_of(op_key, sb_make_key(word, filler));
        const uint64_t block = counter.words[0] + ((uint64_t)counter.words[1] << 32);
        if (block < SB_MAX_ELEMENTS / per_block) {
            const sb_key key = {{1, 0, counter.words[2], counter.words[3]}};
            ck_assert(reference_word(reference_op_key(key, op), bits, block * per_block) == word);
            return (word_place){key, (int64_t)(block * per_block)};
        }
    }
}

double result_at(request asked, word_place place) {
    const int64_t whole = SB_MAX_ELEMENTS, one = 1;
    const sb_region part = {sizeof part, 1, &whole, &place.element, &one};
    asked.key = place.key;
    asked.region = &part;
    return download_doubles(run_clean(&asked))[0];
}
