/* Host threads, and a fork while the pool is busy. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core.h"

enum { THREADS = 16, ROUNDS = 6, ELEMENTS = 100000 };

typedef struct {
    pthread_t thread;
    int number, failures;
    const sb_plan *plan;
    prepared_call *call;
} worker;

static request request_for(int number) {
    return (request){"uniform", .key = KEY((uint64_t)number), .shape = SHAPE(ELEMENTS)};
}

/* Shares a plan and a context, makes contexts of its own, and keeps its own last error. */
static void *work(void *data) {
    worker *self = data;
    char name[16];
    (void)snprintf(name, sizeof name, "absent%d", self->number);
    for (int round = 0; round < ROUNDS; round++) {
        const sb_op *op = NULL;
        sb_context *own = NULL;
        self->failures += sb_context_create(&own) != SB_OK;
        self->failures += sb_find_op(test_target.context, name, 1, &op) != SB_NOT_FOUND;
        self->failures += sb_set_threads(test_target.context, 1 + round % 3) != SB_OK;
        self->failures += sb_run(own, self->call->op, &self->call->call) != SB_OK;
        self->failures += sb_plan_run(self->plan, &self->call->call) != SB_OK;
        self->failures += !strstr(sb_last_error(), name);
        sb_context_destroy(own);
    }
    return NULL;
}

START_TEST(threads_share_a_plan) {
    const request model = request_for(0);
    sb_plan *plan = plan_of(prepare_call(&test_target, &model));
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        const request own = request_for(i);
        workers[i] = (worker){.number = i, .plan = plan, .call = prepare_call(&test_target, &own)};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        const request own = request_for(i);
        ck_assert_int_eq(pthread_join(workers[i].thread, NULL), 0);
        ck_assert_int_eq(workers[i].failures, 0);
        assert_same_bits(workers[i].call->outputs[0], run_clean(&own));
    }
    sb_plan_destroy(plan);
}
END_TEST

static atomic_int late_failures;

static void *run_with_late_check(void *data) {
    worker *self = data;
    self->call->call.check = SB_CHECK_LATER;
    self->failures += sb_run(test_target.context, self->call->op, &self->call->call) != SB_OK;
    if (sb_synchronize(test_target.context) != SB_OK) {
        late_failures++;
        self->failures += !strstr(sb_last_error(), "an earlier call");
    }
    return NULL;
}

/* The calls compete for the pool, and for the context's spare workspace and late failure. */
static void run_at_once(const request *asked, int count) {
    ck_assert_int_eq(sb_set_threads(test_target.context, 3), SB_OK);
    worker workers[THREADS];
    late_failures = 0;
    for (int i = 0; i < count; i++) {
        workers[i] = (worker){.call = prepare_call(&test_target, asked)};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, run_with_late_check, &workers[i]),
                         0);
    }
    for (int i = 0; i < count; i++) {
        ck_assert_int_eq(pthread_join(workers[i].thread, NULL), 0);
        ck_assert_int_eq(workers[i].failures, 0);
        for (int output = 0; output < SB_MAX_OUTPUTS; output++) {
            assert_same_bits(workers[i].call->outputs[output], workers[0].call->outputs[output]);
        }
    }
}

START_TEST(threads_run_each_op) {
    const request example = full_example(_i, ELEMENTS);
    run_at_once(&example, 2);
}
END_TEST

START_TEST(some_thread_learns_of_a_late_failure) {
    run_at_once(&(request){"normal", {ARG("std", TENSOR(SB_FLOAT32, SHAPE(2), 1, -1))}}, THREADS);
    ck_assert_int_gt(late_failures, 0);
    ck_assert_int_eq(sb_synchronize(test_target.context), SB_OK);
}
END_TEST

typedef struct {
    sb_context *context;
    const char *sound, *clashing;
    pthread_barrier_t start;
    atomic_int loads;
} race;

typedef struct {
    worker own;
    race *shared;
} loader;

/* Loads plugins into the context that it and the others are running on. */
static void *load_and_run(void *data) {
    worker *self = &((loader *)data)->own;
    race *shared = ((loader *)data)->shared;
    sb_context *context = shared->context;
    pthread_barrier_wait(&shared->start);
    for (int round = 0; round < ROUNDS; round++) {
        const sb_op *op = NULL;
        sb_backend_info info;
        const bool loaded = sb_load_plugin(context, shared->sound) == SB_OK;
        shared->loads += loaded;
        self->failures += !loaded && !strstr(sb_last_error(), "it is loaded already");
        self->failures += sb_load_plugin(context, shared->clashing) != SB_PLUGIN_ERROR;
        self->failures += sb_find_op(context, "jitter", 1, &op) != SB_OK;
        self->failures += sb_set_isa(context, round % 2 ? "scalar" : NULL) != SB_OK;
        self->failures += !get_backend(context, 0, &info);
        self->failures += sb_run(context, self->call->op, &self->call->call) != SB_OK;
        self->failures += !strstr(sb_last_error(), "normal: version 1 is registered already");
    }
    return NULL;
}

START_TEST(threads_load_plugins) {
    race shared = {new_context(), path_of_fixture("ops.so"), path_of_fixture("clashes.so")};
    ck_assert_int_eq(pthread_barrier_init(&shared.start, NULL, THREADS), 0);
    const request asked = request_for(0);
    loader loaders[THREADS];
    for (int i = 0; i < THREADS; i++) {
        loaders[i] = (loader){{.call = prepare_call(&test_target, &asked)}, &shared};
        ck_assert_int_eq(pthread_create(&loaders[i].own.thread, NULL, load_and_run, &loaders[i]),
                         0);
    }
    const tensor *expected = run_clean(&asked);
    for (int i = 0; i < THREADS; i++) {
        ck_assert_int_eq(pthread_join(loaders[i].own.thread, NULL), 0);
        ck_assert_int_eq(loaders[i].own.failures, 0);
        assert_same_bits(loaders[i].own.call->outputs[0], expected);
    }
    ck_assert_int_eq(shared.loads, 1);
    pthread_barrier_destroy(&shared.start);
    sb_context_destroy(shared.context);
}
END_TEST

static atomic_int busy_runs;
static atomic_bool stop;

static void *keep_busy(void *data) {
    const prepared_call *call = data;
    while (!stop && sb_run(test_target.context, call->op, &call->call) == SB_OK) {
        busy_runs++;
    }
    return NULL;
}

static int status_of_child(const prepared_call *call, const void *expected) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(120);
        _exit(sb_run(test_target.context, call->op, &call->call) != SB_OK ||
              memcmp(call->outputs[0]->dl.data, expected, ELEMENTS * sizeof(float)) != 0);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}

START_TEST(a_child_of_fork_can_run) {
    const request asked = request_for(1);
    ck_assert_int_eq(sb_set_threads(test_target.context, 4), SB_OK);
    const void *expected = download(run_clean(&asked));
    const prepared_call *in_child = prepare_call(&test_target, &asked);
    pthread_t busy;
    ck_assert_int_eq(pthread_create(&busy, NULL, keep_busy, prepare_call(&test_target, &asked)), 0);
    while (busy_runs == 0) {
        sched_yield();
    }
    for (int round = 0; round < 4 * ROUNDS; round++) {
        ck_assert_int_eq(status_of_child(in_child, expected), 0);
    }
    stop = true;
    ck_assert_int_eq(pthread_join(busy, NULL), 0);
}
END_TEST

TEST_SUITE(concurrency) {
    tcase_add_test(tests, threads_share_a_plan);
    if (!on_gpu()) {
        tcase_add_test(tests, threads_load_plugins);
        tcase_add_test(tests, some_thread_learns_of_a_late_failure);
        tcase_add_test(tests, a_child_of_fork_can_run);
    }
    if (!on_gpu() && (on_fast_target() || quick)) {
        tcase_add_loop_test(tests, threads_run_each_op, 0, count_ops());
    }
}
