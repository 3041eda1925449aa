/* The choice drivers, whose kernel is in ops/selection/choice/. Each writes a pick for every
 * element of the job's region, and counts those that are SB_NO_PICK as bad.
 *
 *   int sb_draw_evenly(const sb_job *job, int64_t n, sb_runner);
 *   int sb_draw_by_alias(const sb_job *job, const sb_table_job *, sb_runner);
 *       from the table's columns, or without them from its sums
 *   size_t sb_swaps_size(const sb_job *job);
 *   int sb_draw_by_swaps(const sb_job *job, int64_t n, sb_runner);
 *   size_t sb_race_size(const sb_job *job, int64_t n);
 *   int sb_draw_by_race(const sb_job *job, const sb_weights *, sb_runner); */
#pragma once

#include "alias.h"
#include "alias_job.h"
#include "bounded.h"

/* A table's column costs about so much less than one that is searched for alone. */
enum { SB_COLUMNS_PER_SEARCH = 16 };

/* The column that a word draws from. */
SB_INLINE uint64_t sb_column_at(const sb_table_job *table, uint64_t word) {
    const int64_t n = table->weights.n, i = column_for(word, n);
    if (table->columns.data) {
        return sb_read_word(table->columns, i);
    }
    if (!can_draw_from(table->sums.totals)) {
        return BAD_WORD;
    }
    const capacities columns = capacities_of(table->sums.totals, n);
    searches found = new_searches();
    return column_of(&table->sums, &columns, i, &found);
}
