#include "pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { MAX_WORKERS = 1023 };

typedef struct {
    sb_task *task;
    void *data;
    size_t count;
    atomic_size_t next;
} batch;

/* `lock` guards every other field. */
static struct pool {
    pthread_mutex_t lock;
    pthread_cond_t wake, done;
    batch *current;
    int seats;   /* workers that may still join `current` */
    int working; /* workers that have joined it and not left */
    int started;
    bool stopping;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .wake = PTHREAD_COND_INITIALIZER,
          .done = PTHREAD_COND_INITIALIZER};

static pthread_t workers[MAX_WORKERS];

static void drain(batch *work) {
    for (size_t index; (index = atomic_fetch_add(&work->next, 1)) < work->count;) {
        work->task(work->data, index);
    }
}

static void *serve(void *unused) {
    pthread_mutex_lock(&pool.lock);
    while (!pool.stopping) {
        if (pool.seats == 0) {
            pthread_cond_wait(&pool.wake, &pool.lock);
            continue;
        }
        batch *work = pool.current;
        pool.seats--;
        pool.working++;
        pthread_mutex_unlock(&pool.lock);
        drain(work);
        pthread_mutex_lock(&pool.lock);
        if (--pool.working == 0) {
            pthread_cond_signal(&pool.done);
        }
    }
    pthread_mutex_unlock(&pool.lock);
    return unused;
}

/* Workers block all signals: those are the host's. */
static void start_workers(int wanted) {
    sigset_t all, host;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host);
    while (pool.started < wanted &&
           pthread_create(&workers[pool.started], NULL, serve, NULL) == 0) {
        pthread_setname_np(workers[pool.started++], "samebits");
    }
    pthread_sigmask(SIG_SETMASK, &host, NULL);
}

static bool offer(batch *work, int helpers) {
    pthread_mutex_lock(&pool.lock);
    const bool is_free = !pool.current && !pool.stopping;
    if (is_free) {
        if (pool.started < helpers) {
            start_workers(helpers < MAX_WORKERS ? helpers : MAX_WORKERS);
        }
        pool.current = work;
        pool.seats = helpers;
        pthread_cond_broadcast(&pool.wake);
    }
    pthread_mutex_unlock(&pool.lock);
    return is_free;
}

static void withdraw(void) {
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&pool.lock);
    pool.seats = 0;
    while (pool.working > 0) {
        pthread_cond_wait(&pool.done, &pool.lock);
    }
    pool.current = NULL;
    pthread_mutex_unlock(&pool.lock);
    pthread_setcancelstate(cancel_state, NULL);
}

void sb_pool_run(int threads, size_t count, sb_task *task, void *data) {
    batch work = {task, data, count, 0};
    const bool offered = offer(&work, (count < (size_t)threads ? (int)count : threads) - 1);
    drain(&work);
    if (offered) {
        withdraw();
    }
}

/* A child of fork has none of the threads, whatever they were doing. */
static void forget_workers(void) {
    pool = (struct pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .wake = PTHREAD_COND_INITIALIZER,
                         .done = PTHREAD_COND_INITIALIZER};
}

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(NULL, NULL, forget_workers);
}

/* No thread may outlive the code that it runs. */
__attribute__((destructor)) static void stop_workers(void) {
    pthread_mutex_lock(&pool.lock);
    pool.stopping = true;
    const int started = pool.started;
    pthread_cond_broadcast(&pool.wake);
    pthread_mutex_unlock(&pool.lock);
    for (int i = 0; i < started; i++) {
        pthread_join(workers[i], NULL);
    }
}
