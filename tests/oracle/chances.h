/* Assertions on an op whose result hangs on one event of probability `p`. */
#pragma once

#include "expect.h"

#define CHANCE_KEY KEY(7)

/* An element's first 32 random bits under CHANCE_KEY, as a fraction. */
double first_bits(const char *op, sb_type type, uint64_t element);

/* Inputs: one value throughout, and values of `type` in [-4, 4]. */
tensor *filled(sb_type type, int count, double value);
double *seeded_values(sb_type type, uint64_t seed, int count);

/* The event follows the words, ties and p = 1e-10 included, comes independently at the rate p, and
 * a bad p is flagged. `asked` lacks p, and its inputs have one element; `happened` reads
 * a result. */
void expect_chance(request asked, sb_type type, bool (*happened)(double result));
