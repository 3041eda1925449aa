/* A C host of the phases in docs/sharding.md. Its devices are ranges of one tensor's classes, so a
 * collective is a view. */
#pragma once

#include "tests/support/support.h"

enum { SHARD_ROWS = 5, MOST_SHARDS = 5 };

typedef struct {
    int shards;
    int64_t starts[MOST_SHARDS + 1]; /* and then the number of classes */
} layout_of_classes;

/* Calls `check` with logits in which classes tie, for cuts that are even, ragged, tiny and empty.
 */
void for_each_cut(sb_type type, void (*check)(const tensor *logits, const layout_of_classes *cut));

tensor *random_logits(sb_type type, int64_t classes, uint64_t seed);
/* A class for each row, which include the first and the last. */
tensor *spread_labels(int64_t classes);
tensor *columns_between(const tensor *whole, int64_t first, int64_t end);

/* Adds an argument, or replaces it. */
void set_argument(request *asked, argument given);

/* The request for one shard, from one that names the whole logits. */
request request_for_shard(request whole, const layout_of_classes *cut, int shard);

/* Runs a phase on each shard, and joins one of its outputs along the first core axis. `last` gets
 * the last shard's outcome, unless it is NULL. */
tensor *run_on_shards(request whole, const layout_of_classes *cut, int output, outcome *last);

tensor *shard_peaks(const tensor *logits, const layout_of_classes *cut);

/* The cut of top_k and then top_p. */
tensor *search_cut(const tensor *logits, const layout_of_classes *cut, double temperature,
                   int top_k, double top_p);
