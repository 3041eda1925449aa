/* Orders and bounded integers, written again over Random123, and the laws of orders. */
#pragma once

#include "expect.h"

/* Both take the key that the op draws with. `ties` counts neighbours that share their word. */
int64_t *reference_order(sb_key key, int64_t n, int *ties);
int64_t reference_bounded(sb_key key, uint64_t element, int64_t bound);

/* The keys of a split, as a tensor on the test's target. */
tensor *split_keys(sb_key key, int64_t count);
/* A tensor whose elements count from 0, in row-major order. */
tensor *numbered_tensor(sb_type type, shape of);

/* Like expect_refused, for a dtype or the kind of an argument. */
void expect_mistyped(request asked, const char *words);

/* Each row is `length` successive draws without replacement from `n` items with these weights; NULL
 * makes them even. Holds the rows to that law by Pearson's test, over all n^length sequences. */
void expect_successive_draws(const double *rows, int count, int length, const double *weights,
                             int n);
