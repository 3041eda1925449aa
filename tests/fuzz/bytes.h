/* Reads decisions from a fuzzer's bytes. Past their end come zeros, which pick the
 * plainest choice. */
#pragma once

#include <samebits/types.h>
#include <stddef.h>

typedef struct byte_source {
    const uint8_t *next;
    size_t left;
} byte_source;

uint64_t take_bytes(byte_source *in, int count);
/* From 0 to count - 1; 0 if there is nothing to pick from. */
int64_t take_below(byte_source *in, int64_t count);
bool one_in(byte_source *in, int odds);

/* Mostly small, or beside a power of two or a type's limit; sometimes any bits. */
int64_t take_integer(byte_source *in);
double take_real(byte_source *in);
/* One of those, as an element's bits. */
uint64_t take_element(byte_source *in, sb_type type);

#define TAKE_FROM(in, array) ((array)[take_below(in, sizeof(array) / sizeof *(array))])
