#include "interrupt.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>

typedef struct {
    const sb_job *original;
    pthread_t caller;
    atomic_bool interrupted;
    int64_t work_since_ask; /* by the calling thread */
    jmp_buf exit;
} watch;

static bool is_caller(const watch *call) {
    return pthread_equal(pthread_self(), call->caller);
}

/* Stands in for the host's function, which only the calling thread may ask. */
static int ask(void *data) {
    watch *call = data;
    if (!call->interrupted && is_caller(call)) {
        call->work_since_ask = 0;
        call->interrupted = call->original->interrupt(call->original->interrupt_data) != 0;
    }
    return call->interrupted;
}

bool sb_may_work(const sb_job *job, int64_t elements) {
    watch *call = job->interrupt_data;
    if (!job->interrupt) {
        return true;
    }
    if (is_caller(call)) {
        if (call->work_since_ask >= SB_WORK_BETWEEN_ASKS) {
            ask(call);
        }
        call->work_since_ask += elements;
    }
    return !call->interrupted;
}

void sb_leave_if_interrupted(const sb_job *job) {
    watch *call = job->interrupt_data;
    if (job->interrupt && call->interrupted) {
        longjmp(call->exit, 1);
    }
}

sb_code sb_run_interruptibly(const sb_cpu_entry *entry, const sb_job *job,
                             sb_range_runner *run_ranges) {
    watch call = {job, pthread_self()};
    sb_job watched;
    memcpy(&watched, job,
           offsetof(sb_job, operands) + (size_t)job->slot_count * sizeof(sb_operand));
    watched.interrupt = ask;
    watched.interrupt_data = &call;
    if (setjmp(call.exit)) {
        return SB_INTERRUPTED;
    }
    return entry->run(&watched, run_ranges);
}
