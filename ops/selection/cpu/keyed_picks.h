/* One pick from each key, on the CPU. */
#pragma once

#include "words.h"

enum { PICK_COST = 32 /* in elements */ };

typedef struct {
    const sb_job *job;
    const setup *prepared;
} pick_work;

static void pick_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const pick_work *work = data;
    int64_t *picks = work->job->workspace;
    (void)task, (void)bad;
    for (int64_t key = begin; key < end; key++) {
        picks[key] = pick_of(work->prepared, sb_key_numbered(work->job, key));
    }
}

static int sb_run_keyed_picks(const sb_job *job, const setup *prepared, sb_runner runner) {
    pick_work work = {job, prepared};
    runner(job, job->loop->count, PICK_COST, pick_range, &work);
    return 0;
}
