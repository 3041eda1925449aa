#include "tasks.h"

#include "interrupt.h"
#include "lanes/float_mode.h"
#include "pool.h"

/* Waking a thread takes about as long as this many elements. Several tasks for each thread let the
 * fast ones make up for the slow. */
enum { TASK_ELEMENTS = 1 << 15, TASKS_PER_THREAD = 32 };

typedef struct {
    const sb_job *job;
    sb_range_work *work;
    void *data;
    int64_t items, item_size, length;
    sb_tally bad[SB_MAX_TASKS];
} ranges;

static void run_range(void *data, size_t task) {
    ranges *all = data;
    const int64_t begin = (int64_t)task * all->length;
    const int64_t end = begin + all->length < all->items ? begin + all->length : all->items;
    const sb_float_mode mode = sb_enter_float_mode();
    all->bad[task] = (sb_tally){{0, 0}, {0, 0}};
    if (sb_may_work(all->job, (end - begin) * all->item_size)) {
        all->work(all->data, task, begin, end, &all->bad[task]);
    }
    sb_leave_float_mode(mode);
}

static void heed_interrupt(void *data) {
    (void)sb_is_interrupted(((const ranges *)data)->job);
}

static void report(const sb_job *job, const sb_tally *bad) {
    if (job->status) {
        int64_t *count = (int64_t *)job->status;
        int64_t *first = (int64_t *)(job->status + job->status_stride);
        sb_bad_values total = {*count, *first};
        sb_add_bad_values(&total, bad->all);
        *count = total.count;
        *first = total.first;
    }
    if (job->check != SB_CHECK_NONE) {
        sb_add_bad_values(job->found, job->check == SB_CHECK_ALL ? bad->all : bad->arguments);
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
    /* The host can interrupt only between tasks, so long ones are cut further. */
    while (job->interrupt && length > 1 && length * item_size >= 2 * SB_WORK_BETWEEN_ASKS &&
           length / 2 * SB_MAX_TASKS >= items) {
        length /= 2;
    }
    return length;
}

size_t sb_run_ranges(const sb_job *job, int64_t items, int64_t item_size, sb_range_work *work,
                     void *data) {
    ranges all;
    all.job = job;
    all.item_size = item_size;
    all.work = work;
    all.data = data;
    all.items = items;
    all.length = range_length(job, items, item_size);
    const size_t count =
        (size_t)((items + all.length - 1) >> __builtin_ctzll((uint64_t)all.length));
    if (count == 1) {
        run_range(&all, 0);
    } else if (count > 1 && job->parallel_for) {
        job->parallel_for(job->parallel_host, count, run_range, &all);
    } else if (count > 1) {
        sb_pool_run(job->threads, count, run_range, heed_interrupt, &all);
    }
    sb_leave_if_interrupted(job);
    for (size_t task = 0; task < count; task++) {
        if (all.bad[task].all.count > 0) {
            report(job, &all.bad[task]);
        }
    }
    return count;
}
