#include "tasks.h"

#include "lanes/float_mode.h"
#include "pool.h"

/* Waking a thread takes about as long as this many elements. Several tasks for each thread let the
 * fast ones make up for the slow. */
enum { TASK_ELEMENTS = 1 << 15, TASKS_PER_THREAD = 32 };

typedef struct {
    sb_range_work *work;
    void *data;
    int64_t items, length;
    sb_tally bad[SB_MAX_TASKS];
} ranges;

static void run_range(void *data, size_t task) {
    ranges *all = data;
    const int64_t begin = (int64_t)task * all->length;
    const int64_t end = begin + all->length < all->items ? begin + all->length : all->items;
    const sb_float_mode mode = sb_enter_float_mode();
    all->bad[task] = (sb_tally){0, 0};
    all->work(all->data, task, begin, end, &all->bad[task]);
    sb_leave_float_mode(mode);
}

static void report(const sb_job *job, const sb_tally *bad, size_t count) {
    int64_t *total = (int64_t *)job->status, *first = (int64_t *)(job->status + job->status_stride);
    for (size_t task = 0; task < count; task++) {
        if (bad[task].count > 0) {
            sb_tally status = {*total, *first};
            sb_tally_add(&status, bad[task].count, bad[task].first);
            *total = status.count;
            *first = status.first;
        }
    }
}

static int64_t range_length(const sb_job *job, int64_t items, int64_t item_size) {
    const int64_t wanted = (int64_t)job->threads * TASKS_PER_THREAD;
    const int64_t most = job->threads == 1 && !job->parallel_for ? 1
                         : wanted < SB_MAX_TASKS                 ? wanted
                                                                 : SB_MAX_TASKS;
    int64_t length = 1;
    while (length < items && (length * most < items || length * item_size < TASK_ELEMENTS)) {
        length *= 2;
    }
    return length;
}

size_t sb_run_ranges(const sb_job *job, int64_t items, int64_t item_size, sb_range_work *work,
                     void *data) {
    ranges all;
    all.work = work;
    all.data = data;
    all.items = items;
    all.length = range_length(job, items, item_size);
    const size_t count =
        (size_t)((items + all.length - 1) >> __builtin_ctzll((uint64_t)all.length));
    if (count == 1) {
        all.bad[0] = (sb_tally){0, 0};
        work(data, 0, 0, items, &all.bad[0]);
    } else if (count > 1 && job->parallel_for) {
        job->parallel_for(job->parallel_host, count, run_range, &all);
    } else if (count > 1) {
        sb_pool_run(job->threads, count, run_range, &all);
    }
    if (job->status) {
        report(job, all.bad, count);
    }
    return count;
}
