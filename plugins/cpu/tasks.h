/* Splits a driver's work over threads, and gathers what they find of bad values. */
#pragma once

#include <samebits/cpu_entry.h>

static inline void sb_tally_add(sb_tally *tally, int64_t count, int64_t first) {
    if (count > 0) {
        tally->first = tally->count <= 0 || first < tally->first ? first : tally->first;
        tally->count = (int64_t)((uint64_t)tally->count + (uint64_t)count);
    }
}

/* The backend's own. A driver is handed it, and cannot link it. Once the host has interrupted the
 * call it does not return, so a task may call it only where its range is the only one. */
sb_range_runner sb_run_ranges;

/* A few milliseconds of a simple loop. */
enum { SB_STEPS_BETWEEN_ASKS = 1 << 18 };

/* A task whose single items may take long asks this every few milliseconds. On a yes it returns at
 * once, and may leave the workspace in any state. */
static inline bool sb_is_interrupted(const sb_job *job) {
    return job->interrupt && job->interrupt(job->interrupt_data) != 0;
}
