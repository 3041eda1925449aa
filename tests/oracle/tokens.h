/* The filtered softmax by a full sort in long double, and rows that try a search in every way. */
#pragma once

#include "expect.h"

typedef struct filters {
    double temperature;
    int top_k;
    double top_p, min_p;
} filters;

request filtered_request(const char *op, const tensor *logits, filters by);

/* Writes the law of the first `kept` classes by rank. */
void reference_law(const double *logits, int classes, double temperature, int kept, double *law);
/* How many classes the filters keep, once top_p and 1 / min_p are multiplied by `leeway`. A class
 * whose odds are under e^-`depth` is never kept. */
int reference_kept(const double *logits, int classes, filters by, double leeway, double depth);

/* Runs a request of categorical with each choice of `logprob`, which must not change its tokens,
 * and checks the values. Returns the tokens, and in `law` that of categorical_probs. */
const int64_t *tokens_with_right_logprobs(request asked, const tensor *logits, filters by,
                                          const double **law);

/* Calls `check` for many lengths and filters, with a row of each kind in `logits`. */
void for_each_awkward_case(sb_type type, void (*check)(const tensor *logits, filters by));
