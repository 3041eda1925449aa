/* Our streams and derived keys, written again over Random123's Philox4x32-10. */
#pragma once

#include <samebits/samebits.h>

/* The four words at the low half of a counter; the key's stream is the high half. */
sb_key reference_block(sb_key key, uint64_t counter);
/* The key that the op of this name draws with. */
sb_key reference_op_key(sb_key key, const char *op);

/* An element's word of 32 or 64 bits on its first try, and on a retry from attempt 1 on. */
uint64_t reference_word(sb_key key, int bits, uint64_t element);
uint64_t reference_sub_draw_word(sb_key key, int bits, uint64_t element, int sub_draw);
uint64_t reference_retry_word(sb_key key, int bits, uint64_t element, int attempt, int word);

sb_key reference_split(sb_key key, uint64_t index);
sb_key reference_fold_in(sb_key key, uint64_t data);
sb_key reference_fold_in_text(sb_key key, const char *bytes, size_t length);

/* Seeded inputs for tests: 64 bits, and a number in [0, 1). */
uint64_t seeded_bits(uint64_t seed, uint64_t index);
double seeded_fraction(uint64_t seed, uint64_t index);
