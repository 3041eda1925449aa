/* The chain driver. */
#include "entry.h"
#include "plugins/cpu/drivers.h"
#include "plugins/cpu/tasks.h"

enum { COLUMN_COST = 16 /* in elements */ };

typedef struct {
    const sb_chain_entry *entry;
    const sb_job *job;
} chain_work;

static void draw_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const chain_work *work = data;
    (void)task;
    work->entry->draw_rows(work->job, begin, end, bad);
}

sb_code sb_run_chains(const sb_chain_entry *entry, const sb_job *job, sb_range_runner *run_ranges) {
    chain_work work = {entry, job};
    /* However long the rows are, a range must have enough of them to fill the lanes. */
    const int64_t cost = (int64_t)sb_fewer(job->columns, 128) * COLUMN_COST;
    run_ranges(job, job->loop->count, cost, draw_range, &work);
    return SB_OK;
}
