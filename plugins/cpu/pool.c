#include "pool.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_WORKERS = 1023,
    STOP = -1,
    /* About what it costs to sleep and be woken. A call's next pass comes well within it. */
    SPIN_NANOSECONDS = 50000,
    NAP_NANOSECONDS = 20000000,
    /* A call needs up to 300 KiB, and the host's default may be smaller. Its thread-local data
     * comes out of this too. */
    STACK_SIZE = 8 << 20
};

typedef struct {
    sb_task *task;
    void *data;
    size_t count;
    int helpers, workers;
    atomic_size_t next;
} batch;

/* A number that threads wait on, in a cache line of its own. */
typedef struct {
    _Alignas(64) atomic_int value;
    atomic_int sleepers;
} gate;

static struct pool {
    gate seats;        /* workers that may still join `current`, or STOP */
    gate working;      /* workers that may be reading it */
    atomic_bool taken; /* only the caller that has set this writes the rest */
    batch *current;
    int started;
} pool;

static pthread_t workers[MAX_WORKERS];

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* It may return early, and does so after `patience` unless that is NULL. */
static void await_change(gate *at, int seen, const struct timespec *patience) {
    const int64_t deadline = nanoseconds() + SPIN_NANOSECONDS;
    while (at->value == seen && nanoseconds() < deadline) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
    if (at->value == seen) {
        at->sleepers++;
        syscall(SYS_futex, &at->value, FUTEX_WAIT_PRIVATE, seen, patience);
        at->sleepers--;
    }
}

static void wake(gate *at, int count) {
    if (count > 0 && at->sleepers > 0) {
        syscall(SYS_futex, &at->value, FUTEX_WAKE_PRIVATE, count);
    }
}

static int missing_helpers(const batch *work) {
    return work->helpers - (work->workers - pool.seats.sleepers);
}

static void drain(batch *work) {
    for (size_t index; (index = work->next++) < work->count;) {
        work->task(work->data, index);
    }
}

/* Each waking takes the waker some microseconds, so the first helper does most of them. */
static void take_a_seat(int seats) {
    pool.working.value++;
    if (atomic_compare_exchange_strong(&pool.seats.value, &seats, seats - 1)) {
        batch *work = pool.current;
        wake(&pool.seats, seats == work->helpers ? missing_helpers(work) : 0);
        drain(work);
    }
    wake(&pool.working, --pool.working.value == 0);
}

static void *serve(void *unused) {
    for (int seats; (seats = pool.seats.value) != STOP;) {
        if (seats > 0) {
            take_a_seat(seats);
        } else {
            await_change(&pool.seats, 0, NULL);
        }
    }
    return unused;
}

/* Workers block all signals: those are the host's. */
static void start_workers(int wanted) {
    sigset_t all, host;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    while (pool.started < wanted &&
           pthread_create(&workers[pool.started], &attributes, serve, NULL) == 0) {
        pthread_setname_np(workers[pool.started++], "samebits");
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &host, NULL);
}

static void offer(batch *work) {
    if (pool.started < work->helpers) {
        start_workers(work->helpers < MAX_WORKERS ? work->helpers : MAX_WORKERS);
    }
    work->workers = pool.started;
    pool.current = work;
    pool.seats.value = work->helpers;
    wake(&pool.seats, pool.seats.sleepers == pool.started);
}

static void withdraw(sb_pool_wait *waiting, void *data) {
    const struct timespec nap = {0, NAP_NANOSECONDS};
    pool.seats.value = 0;
    for (int working; (working = pool.working.value) > 0;) {
        await_change(&pool.working, working, &nap);
        if (pool.working.value == working) {
            waiting(data);
        }
    }
    pool.current = NULL;
}

void sb_pool_run(int threads, size_t count, sb_task *task, sb_pool_wait *waiting, void *data) {
    batch work = {task, data, count, (count < (size_t)threads ? (int)count : threads) - 1};
    if (threads == 1 || atomic_exchange(&pool.taken, true)) {
        drain(&work);
        return;
    }
    offer(&work);
    drain(&work);
    withdraw(waiting, data);
    pool.taken = false;
}

/* A child of fork has none of the threads, whatever they were doing. */
static void forget_workers(void) {
    pool = (struct pool){0};
}

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(NULL, NULL, forget_workers);
}

/* No thread may outlive the code that it runs. If a call has the pool, that code is not being
 * unloaded: the process is ending. */
__attribute__((destructor)) static void stop_workers(void) {
    if (atomic_exchange(&pool.taken, true)) {
        return;
    }
    pool.seats.value = STOP;
    wake(&pool.seats, INT_MAX);
    for (int i = 0; i < pool.started; i++) {
        pthread_join(workers[i], NULL);
    }
}
