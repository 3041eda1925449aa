/* Running allocates nothing, and a failed allocation is an error that leaks nothing. This program's
 * malloc stands in for glibc's to show that; the sanitizers have their own. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "core.h"

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Each counts on one thread. Attempt number `failing` or `failing_start` fails. */
static _Thread_local volatile long allocations, failing = -1, live_blocks;
static _Thread_local volatile long starts, failing_start = -1;

static bool next_fails(void) {
    if (allocations++ != failing) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory) {
    live_blocks += memory != NULL;
    return memory;
}

SB_EXPORT void *malloc(size_t size) {
    return next_fails() ? NULL : counted(__libc_malloc(size));
}

SB_EXPORT void *calloc(size_t nmemb, size_t size) {
    return next_fails() ? NULL : counted(__libc_calloc(nmemb, size));
}

SB_EXPORT void *realloc(void *ptr, size_t size) {
    return !ptr ? malloc(size) : next_fails() ? NULL : __libc_realloc(ptr, size);
}

SB_EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size) {
    *memptr = next_fails() ? NULL : counted(__libc_memalign(alignment, size));
    return *memptr ? 0 : ENOMEM;
}

SB_EXPORT void free(void *ptr) {
    live_blocks -= ptr != NULL;
    __libc_free(ptr);
}

SB_EXPORT int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                             void *(*start_routine)(void *), void *arg) {
    __typeof__(pthread_create) *real = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_create");
    return starts++ == failing_start ? EAGAIN : real(newthread, attr, start_routine, arg);
}

/* The first run may start the pool. */
START_TEST(running_allocates_nothing) {
    const request example = full_example(_i, 70000);
    prepared_call *call = prepare_call(&test_target, &example);
    sb_plan *plan = plan_of(call);
    ck_assert_int_eq(sb_plan_run(plan, &call->call), SB_OK);
    const long before = allocations;
    const sb_code code = sb_plan_run(plan, &call->call);
    const long made = allocations - before;
    ck_assert_int_eq(code, SB_OK);
    ck_assert_int_eq(made, 0);
    sb_plan_destroy(plan);
}
END_TEST

/* Undoes its own work, so that it leaves no memory behind. */
typedef sb_code action(const prepared_call *call);

static sb_code make_a_plan(const prepared_call *call) {
    sb_plan *plan = NULL;
    const sb_code code = sb_plan_create(test_target.context, call->op, &call->call, &plan);
    sb_plan_destroy(plan);
    return code;
}

static sb_code run_in_one_step(const prepared_call *call) {
    return sb_run(test_target.context, call->op, &call->call);
}

/* A failure in the loader only costs a plugin, and the call that needs it then gives the cause. */
static sb_code run_in_a_new_context(const prepared_call *call) {
    sb_context *context = NULL;
    sb_code code = sb_context_create(&context);
    code = code == SB_OK ? sb_run(context, call->op, &call->call) : code;
    sb_context_destroy(context);
    return code;
}

/* The dynamic linker keeps its last message until someone has read it. */
static long count_live_blocks(void) {
    while (dlerror()) {
    }
    return live_blocks;
}

static void assert_blames_memory(sb_code code) {
    const bool in_loader = code == SB_NOT_FOUND || code == SB_PLUGIN_ERROR;
    assert_error(code, in_loader ? code : SB_NO_MEMORY, "memory");
}

/* Returns how many of the failures were errors. */
static int fail_each_allocation(action *act, const prepared_call *call) {
    ck_assert_int_eq(act(call), SB_OK);
    int refusals = 0;
    for (long turn = 0, reached = true; reached; turn++) {
        const long before = count_live_blocks();
        failing = allocations + turn;
        const sb_code code = act(call);
        reached = allocations > failing;
        failing = -1;
        const long leaked = count_live_blocks() - before;
        ck_assert_msg(leaked <= 0, "failing allocation %ld leaked %ld blocks", turn, leaked);
        if (code != SB_OK) {
            ck_assert(reached);
            assert_blames_memory(code);
            refusals++;
        }
    }
    assert_usable(test_target.context);
    return refusals;
}

START_TEST(a_call_without_memory) {
    const request example = full_example(_i, 2000);
    const prepared_call *call = prepare_call(&test_target, &example);
    sb_plan *plan = plan_of(prepare_call(&test_target, &example));
    const bool has_workspace = sb_plan_workspace_size(plan) > 0;
    sb_plan_destroy(plan);
    ck_assert_int_eq(sb_set_threads(test_target.context, 1), SB_OK);
    ck_assert_int_eq(fail_each_allocation(make_a_plan, call), 1);
    ck_assert_int_eq(fail_each_allocation(run_in_one_step, call), has_workspace);
}
END_TEST

static const char *wanted_param;
static const tensor *gradient;

static sb_code pull_back(const prepared_call *call) {
    const sb_value grads[SB_MAX_OUTPUTS] = {call->output_values[0]};
    return sb_run_backward(test_target.context, call->op, &call->call, grads, wanted_param,
                           &gradient->dl, NULL);
}

START_TEST(a_backward_pass_without_memory) {
    prepared_call *forward = differentiable_example(_i);
    ck_assert_int_eq(sb_set_threads(test_target.context, 1), SB_OK);
    for (int i = 0; forward && forward->op->params[i]; i++) {
        if (forward->op->params[i]->backward && tensor_in(forward->args[i])) {
            ck_assert_int_eq(run_in_one_step(forward), SB_OK);
            wanted_param = forward->op->params[i]->name;
            gradient = copy_tensor(LAYOUT_DENSE, HOST, tensor_in(forward->args[i]));
            ck_assert_int_gt(fail_each_allocation(pull_back, forward), 0);
        }
    }
}
END_TEST

START_TEST(a_context_without_memory) {
    ck_assert_int_gt(fail_each_allocation(run_in_a_new_context, PREPARE("normal")), count_ops());
}
END_TEST

/* Each failed load must leave the context as it was, or the last could not succeed. */
START_TEST(a_plugin_without_memory) {
    sb_context *context = new_context();
    const char *path = path_of_fixture("ops.so");
    const size_t ops = (size_t)count_ops();
    long turn = 0;
    for (sb_code code = SB_NO_MEMORY; code != SB_OK; turn++) {
        failing = allocations + turn;
        code = sb_load_plugin(context, path);
        failing = -1;
        if (code != SB_OK) {
            assert_blames_memory(code);
            ck_assert_ptr_null(sb_get_op(context, ops));
        }
        assert_usable(context);
    }
    ck_assert(turn > 1 && sb_get_op(context, ops));
    sb_context_destroy(context);
}
END_TEST

/* The threads that there are do the work, and the next call tries for the others again. */
START_TEST(a_thread_that_does_not_start) {
    enum { THREADS = 16 };
    const request asked = {"uniform", .shape = SHAPE(THREADS << 15)};
    ck_assert_int_eq(sb_set_threads(test_target.context, 1), SB_OK);
    const tensor *expected = run_clean(&asked);
    ck_assert_int_eq(sb_set_threads(test_target.context, THREADS), SB_OK);
    int failures = 0;
    for (bool reached = true; reached && failures < THREADS; failures += reached) {
        failing_start = starts + (failures > 0);
        assert_same_bits(run_clean(&asked), expected);
        reached = starts > failing_start;
    }
    failing_start = -1;
    ck_assert(failures > 1 && failures < THREADS);
}
END_TEST

/* Plans, workspaces and refusals among them. */
START_TEST(a_million_calls_keep_no_memory) {
    enum { KINDS = 3 };
    const prepared_call *calls[KINDS] = {PREPARE("normal"), PREPARE("permutation", {ARG("n", 5)}),
                                         PREPARE("normal", {ARG("std", -1)})};
    const long before = count_live_blocks();
    int refusals = 0;
    for (int round = 0; round < 1000000 / 4; round++) {
        refusals += make_a_plan(calls[0]) != SB_OK;
        for (int i = 0; i < KINDS; i++) {
            refusals += run_in_one_step(calls[i]) != SB_OK;
        }
    }
    const long kept = count_live_blocks() - before;
    ck_assert_int_eq(kept, 0);
    ck_assert_int_eq(refusals, 1000000 / 4);
}
END_TEST

TEST_SUITE(allocation) {
    if (!on_gpu()) {
        tcase_add_loop_test(tests, running_allocates_nothing, 0, count_ops());
        tcase_add_loop_test(tests, a_call_without_memory, 0, count_ops());
    }
    if (!on_gpu() && on_fast_target()) {
        tcase_add_loop_test(tests, a_backward_pass_without_memory, 0, count_ops());
        tcase_add_test(tests, a_context_without_memory);
        tcase_add_test(tests, a_plugin_without_memory);
        tcase_add_test(tests, a_thread_that_does_not_start);
        tcase_add_test(tests, a_million_calls_keep_no_memory);
    }
}

#endif
