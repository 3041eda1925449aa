/* What the CPU backend expects behind sb_kernel.entry, and the threads that it lends a kernel. */
#ifndef SAMEBITS_CPU_ENTRY_H
#define SAMEBITS_CPU_ENTRY_H

#include "job.h"

enum { SB_MAX_TASKS = 512 };

typedef struct sb_tally {
    sb_bad_values all;
    sb_bad_values arguments; /* those whose cause is not SB_CAUSE_PREDICTION */
} sb_tally;

/* Does the items [begin, end), as task number `task`. */
typedef void sb_range_work(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad);

/* Covers [0, items), where an item costs about `item_size` elements, then adds the bad values to
 * the job's status. Each range but the last has the same length, a power of two, so that pairwise
 * sums over ranges do not depend on it. Returns the number of ranges. */
typedef size_t sb_range_runner(const sb_job *job, int64_t items, int64_t item_size,
                               sb_range_work *work, void *data);

typedef struct sb_cpu_entry {
    size_t struct_size;
    size_t (*workspace_size)(const sb_job *job); /* or NULL */
    /* Returns as sb_backend.run does. */
    sb_code (*run)(const sb_job *job, sb_range_runner *run_ranges);
} sb_cpu_entry;

#endif
