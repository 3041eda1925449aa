/* Splits a driver's work over threads, and gathers what they find of bad values. */
#ifndef SAMEBITS_CPU_TASKS_H
#define SAMEBITS_CPU_TASKS_H

#include <samebits/job.h>

enum { SB_MAX_TASKS = 512 };

/* Bad values, and the lowest index among them. */
typedef struct sb_tally {
    int64_t count, first;
} sb_tally;

static inline void sb_tally_add(sb_tally *tally, int64_t count, int64_t first) {
    if (count > 0) {
        tally->first = tally->count <= 0 || first < tally->first ? first : tally->first;
        tally->count = (int64_t)((uint64_t)tally->count + (uint64_t)count);
    }
}

/* Does the items [begin, end), as task number `task`. */
typedef void sb_range_work(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad);

/* Covers [0, items), where an item costs about `item_size` elements, then adds the bad values to
 * the job's status. Each range but the last has the same length, a power of two, so that pairwise
 * sums over ranges do not depend on it. Returns the number of ranges. */
typedef size_t sb_range_runner(const sb_job *job, int64_t items, int64_t item_size,
                               sb_range_work *work, void *data);
sb_range_runner sb_run_ranges;

/* A driver that may run long asks this between its calls of the above, never from a task, and on a
 * yes returns SB_INTERRUPTED. */
static inline bool sb_is_interrupted(const sb_job *job) {
    return job->interrupt && job->interrupt(job->interrupt_data) != 0;
}

/* A shaped op's kernel brings its own driver. */
typedef struct sb_shaped_entry {
    size_t struct_size;
    size_t (*workspace_size)(const sb_job *job);
    sb_code (*run)(const sb_job *job, sb_range_runner *run_ranges);
} sb_shaped_entry;

#endif
