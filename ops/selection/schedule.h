/* The entry of a selection; see picks.h. Before including this, a kernel defines SB_OP as its name,
 * and for jobs that are not empty:
 *
 *   size_t size_selection(const sb_job *job);
 *   int run_selection(const sb_job *job, sb_runner runner); */
#pragma once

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

#ifdef __CUDACC__
static int launch(const sb_job *job) {
    return is_empty(job) ? 0 : run_selection(job, nullptr);
}
#else
static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    return is_empty(job) ? SB_OK : (sb_code)run_selection(job, run_ranges);
}
#endif

#include SB_DRIVER(shaped)
