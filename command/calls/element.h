/* Converts single elements, with none of the library's code. */
#pragma once

#include <samebits/types.h>

/* An element's bits are the low ones of a word. Floats round to nearest; integers truncate. */
uint64_t encode_element(sb_type type, double value);
double decode_element(sb_type type, uint64_t bits);

/* Element `index` of a dense array. */
uint64_t load_element(sb_type type, const void *array, int64_t index);
void store_element(sb_type type, void *array, int64_t index, uint64_t bits);
