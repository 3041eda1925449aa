/* Assertions on derived keys. */
#pragma once

#include "tests/support/support.h"

sb_key seeded_key(uint64_t index);
sb_key flip_key_bit(sb_key key, int bit);
/* seeded_key(0), seeded_key(1), ... as a tensor whose last extent is 4. */
tensor *seeded_keys(shape of);

void expect_key(sb_key found, sb_key expected);
/* Flipping any one bit of the key or the number must flip each bit of the result half the time. */
void expect_avalanche(sb_key (*derive)(sb_key key, uint64_t number));
