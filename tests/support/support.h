/* What a test file needs. A test program runs on one target, which its command line names.
 *
 *     START_TEST(scales_by_std) {
 *         tensor *std = TENSOR(SB_FLOAT32, SHAPE(2), 0.0, 1.0);
 *         tensor *out = RUN("normal", {ARG("mean", 3.0), ARG("std", std)}, .key = KEY(42));
 *         ck_assert_double_eq(download_doubles(out)[0], 3);
 *     }
 *     END_TEST
 *
 *     TEST_SUITE(normal) {
 *         tcase_add_test(tests, scales_by_std);
 *     }
 *
 * Tensors and downloads are freed after each test. */
#pragma once

#include <check.h>
#include <samebits/backward.h>
#include <samebits/plugin.h>

#include "command/calls/memory.h"
#include "command/calls/request.h"

extern target test_target;
/* Set by --quick: keep sizes small, for a sanitizer. */
extern bool quick;

typedef struct test_suite {
    const char *name;
    void (*add_tests)(TCase *tests);
} test_suite;

/* Heads a function that adds tests to `tests`. CK_RUN_SUITE=name runs those alone. */
#define TEST_SUITE(name)                                                                           \
    static void add_##name##_tests(TCase *tests);                                                  \
    static const test_suite suite_##name = {#name, add_##name##_tests};                            \
    SB_LIST_ENTRY(test_suites, test_suite, suite_##name);                                          \
    static void add_##name##_tests(TCase *tests)

/* Adds a suite whose name is known only at run time; call it from a TEST_SUITE. */
TCase *add_suite(const char *name);

bool on_gpu(void);
/* Whether the target is the GPU or the best that this CPU runs: the place for long tests. */
bool on_fast_target(void);

/* A tensor on the test's target, from doubles or from elements of its type. */
tensor *tensor_of_doubles(sb_type type, shape of, const double *values);
tensor *tensor_of_elements(sb_type type, shape of, const void *elements);
#define TENSOR(type, of, ...) tensor_of_doubles(type, of, (const double[]){__VA_ARGS__})

/* Fails the test unless the two have one type, size and bits. Both may be NULL. */
void assert_same_bits(const tensor *got, const tensor *expected);

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define KEY(seed) sb_make_key(seed, 0)

/* Both fail the test if the call is refused or writes outside an output. */
outcome run_accepted(const request *asked);
tensor *run_clean(const request *asked);

/* Like run_accepted, for a loss. Where the request asks for the gradient, the loss's backward op
 * must make the same bits from what a call without it has saved. */
outcome run_with_backward(const request *fused);

/* Each takes the fields of a `request`. */
/* The outcome, whatever its code; sb_last_error has a refusal's message. */
#define TRY(...) run_request(&test_target, &(request){__VA_ARGS__})
/* The outcome of a call that must be accepted: all outputs, and the status. */
#define RUN_ALL(...) run_accepted(&(request){__VA_ARGS__})
/* The first output of a call that must be accepted and flag nothing. */
#define RUN(...) run_clean(&(request){__VA_ARGS__})
