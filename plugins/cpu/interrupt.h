/* Lets the host interrupt any op. Once it has said yes, the tasks that have not begun are skipped,
 * and the call leaves its driver by longjmp: a driver owns no memory and holds no lock, and its
 * later passes must not read what the earlier ones left unfinished. */
#pragma once

#include <samebits/cpu_entry.h>

/* In elements, of which the slowest take about 0.1 us. */
#define SB_WORK_BETWEEN_ASKS (INT64_C(1) << 20)

/* Runs a job that has an interrupt. The two functions below expect such a job to come from here. */
sb_code sb_run_interruptibly(const sb_cpu_entry *entry, const sb_job *job,
                             sb_range_runner *run_ranges);
/* Whether to start a task of so many elements. It asks the host if that is due. */
bool sb_may_work(const sb_job *job, int64_t elements);
/* For the calling thread, while no other works on the job. */
void sb_leave_if_interrupted(const sb_job *job);
