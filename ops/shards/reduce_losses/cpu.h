/* On the CPU, each task adds a subtree of the rows. */
#pragma once

#include "plugins/cpu/arrays/sums.h"
#include "totals.h"

typedef struct {
    placed_job placed;
    double losses[SB_MAX_TASKS], shares[SB_MAX_TASKS];
} subtrees;

static void add_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    subtrees *work = data;
    phase_row row = row_of(&work->placed, bad);
    double totals[2];
    add_rows(&row, begin, end, totals);
    work->losses[task] = totals[0];
    work->shares[task] = totals[1];
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    subtrees work;
    place_job(job, places, SB_COUNT(places), &work.placed);
    const size_t tasks = run_ranges(job, job->loop->count, GROUP, add_range, &work);
    const phase_row row = row_of(&work.placed, NULL);
    write_totals(&row, sb_sum_of_tasks(work.losses, tasks), sb_sum_of_tasks(work.shares, tasks));
    return SB_OK;
}

static const sb_cpu_entry entry = {sizeof entry, NULL, run};
REGISTER_PHASE(reduce_losses, entry);
