/* choice. It has four methods:
 *
 *                 with replacement         without
 *     even        bounded.h                swaps.h
 *     weighted    alias.h                  race.h
 *
 * With replacement a draw depends on its own word alone. Without, the first k draws are the same
 * for every shape that has k or more. */
#define SB_OP "choice"
#include "../choice_job.h"
#include "../gather.h"
#include "params.h"

#include SB_BY_BACKEND("../cpu/alias.h", "../cuda/alias.cuh")
#include SB_BY_BACKEND("../cpu/gather.h", "../cuda/gather.cuh")
#include SB_BY_BACKEND("../cpu/race.h", "../cuda/race.cuh")
#include SB_BY_BACKEND("../cpu/replacing.h", "../cuda/replacing.cuh")
#include SB_BY_BACKEND("../cpu/swaps.h", "../cuda/swaps.cuh")

enum {
    IN_SOURCE = SB_SLOT_ARGS + SOURCE,
    IN_WEIGHTS = SB_SLOT_ARGS + WEIGHTS,
    IN_REPLACE = SB_SLOT_ARGS + REPLACE
};

static bool is_given(const sb_job *job, int slot) {
    return job->operands[slot].kind != SB_NONE;
}

static bool has_items(const sb_job *job) {
    return job->inner[IN_SOURCE].rank > 0;
}

static bool replaces(const sb_job *job) {
    return job->operands[IN_REPLACE].scalar.words[0];
}

static int64_t count_items(const sb_job *job) {
    return is_given(job, IN_WEIGHTS) ? sb_weight_count(job, IN_WEIGHTS)
           : has_items(job)          ? job->inner[IN_SOURCE].extents[0]
                                     : (int64_t)job->operands[IN_SOURCE].scalar.words[0];
}

/* A few draws work out their own columns sooner than the table is made. */
static bool is_worth_a_table(const sb_job *job) {
    return job->loop->count > count_items(job) / SB_COLUMNS_PER_SEARCH;
}

static size_t size_picks(const sb_job *job) {
    if (!is_given(job, IN_WEIGHTS)) {
        return replaces(job) ? 0 : sb_swaps_size(job);
    }
    const int64_t n = count_items(job);
    if (!replaces(job)) {
        return sb_race_size(job, n);
    }
    const size_t columns = is_worth_a_table(job) ? (size_t)n * sizeof(uint64_t) : 0;
    return sb_is_table(job, IN_WEIGHTS) ? 0 : sb_weight_sums_size(n, SUMS_SCRATCH) + columns;
}

static int pick_by_alias(const sb_job *job, sb_runner runner) {
    const sb_weights weights = sb_weights_in(job, IN_WEIGHTS);
    sb_table_job table = {weights};
    if (sb_is_table(job, IN_WEIGHTS)) {
        table.columns = sb_plane_of(job, IN_WEIGHTS, SB_COLUMN_PLANE);
        return sb_draw_by_alias(job, &table, runner);
    }
    table.sums = sb_weight_sums_at(job->workspace, weights.n);
    int error = sb_sum_weights(job, &weights, &table.sums, runner);
    if (!error && is_worth_a_table(job)) {
        table.columns =
            sb_dense_plane((char *)job->workspace + sb_weight_sums_size(weights.n, SUMS_SCRATCH));
        error = sb_write_table(job, &table, runner);
    }
    return error ? error : sb_draw_by_alias(job, &table, runner);
}

static int pick(const sb_job *job, sb_runner runner) {
    const int64_t n = count_items(job);
    if (n < (replaces(job) ? 1 : job->full_count) ||
        (uint64_t)n - 1 > sb_largest_integer((sb_type)job->type)) {
        return SB_REFUSED;
    }
    if (!is_given(job, IN_WEIGHTS)) {
        return replaces(job) ? sb_draw_evenly(job, n, runner) : sb_draw_by_swaps(job, n, runner);
    }
    const sb_weights weights = sb_weights_in(job, IN_WEIGHTS);
    return replaces(job) ? pick_by_alias(job, runner) : sb_draw_by_race(job, &weights, runner);
}

static size_t size_selection(const sb_job *job) {
    return size_picks(job) + (has_items(job) ? (size_t)job->loop->count * sizeof(int64_t) : 0);
}

static int run_selection(const sb_job *job, sb_runner runner) {
    if (!has_items(job)) {
        return pick(job, runner);
    }
    const sb_inner *items = &job->inner[IN_SOURCE], *out = &job->inner[SB_SLOT_OUTPUT];
    sb_subjob picks;
    sb_start_picks(&picks, job, 0);
    sb_gather gather;
    sb_start_gather(&gather, job, 1, items->extents[0], items->strides[0]);
    for (int axis = 0; axis < out->rank; axis++) {
        sb_gather_along(&gather, out->extents[axis], 0, items->strides[axis + 1],
                        out->strides[axis]);
    }
    const int error = pick(&picks.job, runner);
    return error ? error : sb_run_gather(&gather, runner);
}

#include "../schedule.h"
