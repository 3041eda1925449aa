/* Splits a driver's work over threads, and gathers what they find of bad values. */
#pragma once

#include <samebits/cpu_entry.h>

static inline void sb_tally_add(sb_tally *tally, int64_t count, int64_t first) {
    if (count > 0) {
        tally->first = tally->count <= 0 || first < tally->first ? first : tally->first;
        tally->count = (int64_t)((uint64_t)tally->count + (uint64_t)count);
    }
}

/* The backend's own. A driver is handed it, and cannot link it. */
sb_range_runner sb_run_ranges;

/* A driver that may run long asks this between its calls of the above, never from a task, and on a
 * yes returns SB_INTERRUPTED. */
static inline bool sb_is_interrupted(const sb_job *job) {
    return job->interrupt && job->interrupt(job->interrupt_data) != 0;
}
