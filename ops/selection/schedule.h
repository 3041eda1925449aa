/* The entry of a selection; see picks.h. Before including this, a kernel defines SB_OP as its name,
 * and for jobs that are not empty:
 *
 *   size_t size_selection(const sb_job *job);
 *   int run_selection(const sb_job *job, sb_runner runner); */
#pragma once

#include "picks.h"

static bool is_empty(const sb_job *job) {
    bool empty = job->loop->count == 0;
    for (int axis = 0; axis < job->inner[SB_SLOT_OUTPUT].rank; axis++) {
        empty |= job->inner[SB_SLOT_OUTPUT].extents[axis] == 0;
    }
    return empty;
}

static size_t workspace_size(const sb_job *job) {
    return is_empty(job) ? 0 : size_selection(job);
}

/* Each backend uses one of these two. */
static inline int launch(const sb_job *job) {
    return is_empty(job) ? 0 : run_selection(job, NULL);
}

static inline sb_code run(const sb_job *job, sb_runner runner) {
    return is_empty(job) ? SB_OK : (sb_code)run_selection(job, runner);
}

#include SB_DRIVER(shaped)
