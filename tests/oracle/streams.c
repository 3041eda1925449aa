#include "streams.h"

#include <Random123/philox.h>

enum { SPLIT, INTEGER, TEXT };

static uint64_t counter_of(uint64_t block, uint64_t attempt, uint64_t sub_draw) {
    return block + (attempt << 48) + (sub_draw << 60);
}

static uint64_t word_of(sb_key block, int bits, uint64_t position) {
    const uint32_t *words = block.words + position * (uint64_t)bits / 32;
    return bits == 32 ? words[0] : words[0] + ((uint64_t)words[1] << 32);
}

sb_key reference_block(sb_key key, uint64_t counter) {
    const philox4x32_ctr_t start = {
        {(uint32_t)counter, (uint32_t)(counter >> 32), key.words[2], key.words[3]}};
    const philox4x32_ctr_t end =
        philox4x32_R(10, start, (philox4x32_key_t){{key.words[0], key.words[1]}});
    return (sb_key){{end.v[0], end.v[1], end.v[2], end.v[3]}};
}

/* The tag is the name's 64-bit FNV-1a hash. */
sb_key reference_op_key(sb_key key, const char *op) {
    uint64_t tag = 14695981039346656037U;
    while (*op) {
        tag = (tag ^ (uint8_t)*op++) * 1099511628211U;
    }
    return sb_make_key(word_of(key, 64, 0) ^ tag, word_of(key, 64, 1));
}

uint64_t reference_sub_draw_word(sb_key key, int bits, uint64_t element, int sub_draw) {
    const uint64_t per_block = 128 / (uint64_t)bits;
    const uint64_t counter = counter_of(element / per_block, 0, (uint64_t)sub_draw);
    return word_of(reference_block(key, counter), bits, element % per_block);
}

uint64_t reference_word(sb_key key, int bits, uint64_t element) {
    return reference_sub_draw_word(key, bits, element, 0);
}

uint64_t reference_retry_word(sb_key key, int bits, uint64_t element, int attempt, int word) {
    const int per_block = 128 / bits;
    const uint64_t counter = counter_of(element, (uint64_t)attempt, (uint64_t)(word / per_block));
    return word_of(reference_block(key, counter), bits, (uint64_t)(word % per_block));
}

static sb_key derive(sb_key key, uint64_t domain, uint64_t data) {
    return reference_block(reference_block(key, counter_of(0, domain, 15)), data);
}

sb_key reference_split(sb_key key, uint64_t index) {
    return derive(key, SPLIT, index);
}

sb_key reference_fold_in(sb_key key, uint64_t data) {
    return derive(key, INTEGER, data);
}

sb_key reference_fold_in_text(sb_key key, const char *bytes, size_t length) {
    sb_key digest = derive(sb_make_key(0, 0), TEXT, length);
    uint64_t piece = 0;
    for (size_t i = 0; i < length; i++) {
        piece += (uint64_t)(uint8_t)bytes[i] << i % 8 * 8;
        if (i % 8 == 7 || i + 1 == length) {
            digest = reference_block(digest, piece);
            piece = 0;
        }
    }
    return reference_block(derive(key, TEXT, word_of(digest, 64, 0)), word_of(digest, 64, 1));
}

uint64_t seeded_bits(uint64_t seed, uint64_t index) {
    return reference_word(sb_make_key(seed, 0x7E57), 64, index);
}

double seeded_fraction(uint64_t seed, uint64_t index) {
    return (double)(seeded_bits(seed, index) >> 11) * 0x1p-53;
}
