/* Finds an element that draws a chosen word, so that a test reaches what counting never would. */
#pragma once

#include "tests/support/support.h"

typedef struct {
    sb_key key;
    int64_t element;
} word_place;

/* Where the op's first word, of 32 or 64 bits, is `word`. */
word_place place_of_word(const char *op, int bits, uint64_t word);
/* The result of an element-wise call at that element alone. */
double result_at(request asked, word_place place);
