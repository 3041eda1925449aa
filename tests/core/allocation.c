/* Running allocates nothing, and a failed allocation is an error. This program's malloc stands in
 * for glibc's to show that; AddressSanitizer has its own. */
#include <errno.h>
#include <stdlib.h>

#include "core.h"

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static _Thread_local volatile long allocations, failing = -1;

static bool next_fails(void) {
    if (allocations++ != failing) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

SB_EXPORT void *malloc(size_t size) {
    return next_fails() ? NULL : __libc_malloc(size);
}

SB_EXPORT void *calloc(size_t nmemb, size_t size) {
    return next_fails() ? NULL : __libc_calloc(nmemb, size);
}

SB_EXPORT void *realloc(void *ptr, size_t size) {
    return next_fails() ? NULL : __libc_realloc(ptr, size);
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

START_TEST(a_plan_without_memory) {
    const prepared_call *call = PREPARE("normal");
    sb_plan *plan = NULL;
    failing = allocations;
    const sb_code code = sb_plan_create(test_target.context, call->op, &call->call, &plan);
    assert_error(code, SB_NO_MEMORY, "out of memory");
    assert_usable(test_target.context);
}
END_TEST

/* Each allocation fails in turn. One in the loader only costs a plugin, which is no error. */
START_TEST(a_context_without_memory) {
    int refusals = 0;
    bool reached = true;
    for (long turn = 0; reached; turn++) {
        sb_context *context = NULL;
        failing = allocations + turn;
        const sb_code code = sb_context_create(&context);
        reached = allocations > failing;
        failing = -1;
        sb_context_destroy(context);
        if (code != SB_OK) {
            assert_error(code, SB_NO_MEMORY, "memory");
            refusals++;
        }
    }
    ck_assert_int_gt(refusals, count_ops());
    assert_usable(test_target.context);
}
END_TEST

TEST_SUITE(allocation) {
    if (!on_gpu()) {
        tcase_add_loop_test(tests, running_allocates_nothing, 0, count_ops());
        tcase_add_test(tests, a_plan_without_memory);
        tcase_add_test(tests, a_context_without_memory);
    }
}

#endif
