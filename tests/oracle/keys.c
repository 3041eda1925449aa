#include "keys.h"

#include "expect.h"

sb_key seeded_key(uint64_t index) {
    return sb_make_key(seeded_bits(11, index), seeded_bits(12, index));
}

sb_key flip_key_bit(sb_key key, int bit) {
    key.words[bit / 32] ^= UINT32_C(1) << bit % 32;
    return key;
}

tensor *seeded_keys(shape of) {
    const size_t count = (size_t)count_of(of) / 4;
    sb_key *keys = scratch(count * sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        keys[i] = seeded_key(i);
    }
    return tensor_of_elements(SB_UINT32, of, keys);
}

void expect_key(sb_key found, sb_key expected) {
    ck_assert_mem_eq(&found, &expected, sizeof found);
}

void expect_avalanche(sb_key (*derive)(sb_key key, uint64_t number)) {
    enum { TRIALS = 512, KEY_BITS = 128, INPUT_BITS = KEY_BITS + 64 };
    for (int bit = 0; bit < INPUT_BITS; bit++) {
        int flips[KEY_BITS] = {0};
        for (uint64_t trial = 0; trial < TRIALS; trial++) {
            const uint64_t number = seeded_bits(13, trial);
            const sb_key key = seeded_key(trial), plain = derive(key, number);
            const sb_key other = bit < KEY_BITS
                                     ? derive(flip_key_bit(key, bit), number)
                                     : derive(key, number ^ UINT64_C(1) << (bit - KEY_BITS));
            for (int out = 0; out < KEY_BITS; out++) {
                flips[out] +=
                    (int)((plain.words[out / 32] ^ other.words[out / 32]) >> out % 32 & 1);
            }
        }
        for (int out = 0; out < KEY_BITS; out++) {
            if (!(rate_p(flips[out], TRIALS, 0.5) > SIGNIFICANCE / (KEY_BITS * INPUT_BITS))) {
                ck_abort_msg("bit %d flips bit %d in %d of %d", bit, out, flips[out], TRIALS);
            }
        }
    }
}
