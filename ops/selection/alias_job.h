/* The alias driver: sums weights, and makes their table. ops/selection/alias.h is its kernel.
 *
 *   int sb_sum_weights(const sb_job *job, const sb_weights *, const sb_weight_sums *, sb_runner);
 *       fills the totals and, unless those show bad weights, the running sums
 *   int sb_write_table(const sb_job *job, const sb_table_job *, sb_runner); */
#pragma once

#include "table.h"

typedef struct {
    sb_weights weights;
    sb_weight_sums sums;
    sb_plane columns;
    sb_plane copy; /* optional; with it, bad weights count once in the status */
} sb_table_job;

/* The totals, the running sums, and after them what the backend needs. */
static inline sb_weight_sums sb_weight_sums_at(void *workspace, int64_t n) {
    sb_weight_totals *totals = (sb_weight_totals *)workspace;
    const sb_weight_sums sums = {n, totals, (sb_balance *)(totals + 1)};
    return sums;
}

static inline size_t sb_weight_sums_size(int64_t n, size_t backend_size) {
    return sizeof(sb_weight_totals) + (size_t)n * sizeof(sb_balance) + backend_size;
}
