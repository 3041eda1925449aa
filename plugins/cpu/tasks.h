/* Splits a driver's work over threads, and gathers what they find of bad values. */
#pragma once

#include <samebits/cpu_entry.h>

/* `cause` is as in job.h. The core finds the argument by reading it, so only the kind is kept. */
static inline void sb_tally_add_cause(sb_tally *tally, int64_t count, int64_t first, int cause) {
    const sb_bad_values more = {count, first};
    sb_add_bad_values(&tally->all, more);
    if (cause != SB_CAUSE_PREDICTION) {
        sb_add_bad_values(&tally->arguments, more);
    }
}

static inline void sb_tally_add(sb_tally *tally, int64_t count, int64_t first) {
    sb_tally_add_cause(tally, count, first, SB_CAUSE_ARGUMENT);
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
