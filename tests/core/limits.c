/* Sizes past the limits, or past memory, are refused at once. A cap on the address space turns any
 * attempt to meet them into a failure. The sanitizers need more than the cap. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core.h"

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

enum { SPARE_BYTES = 64 << 20 };

static struct rlimit uncapped;

static void cap_memory(void) {
    char pages[32];
    FILE *sizes = fopen("/proc/self/statm", "r");
    ck_assert(sizes && fgets(pages, sizeof pages, sizes) && fclose(sizes) == 0);
    ck_assert_int_eq(getrlimit(RLIMIT_AS, &uncapped), 0);
    const rlim_t used = strtoul(pages, NULL, 10) * (rlim_t)getpagesize();
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){used + SPARE_BYTES, uncapped.rlim_max}),
                     0);
}

static void lift_cap(void) {
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &uncapped), 0);
}

static const shape too_large[] = {{1, {SB_MAX_ELEMENTS + 1}},
                                  {1, {INT64_MAX}},
                                  {2, {INT64_C(1) << 32, INT64_C(1) << 32}},
                                  {3, {0, INT64_C(1) << 25, INT64_C(1) << 24}},
                                  {4, {65536, 65536, 65536, 65537}}};

/* Each tensor of each op in turn claims such a shape. */
static void try_too_large(const prepared_call *prepared, const sb_value *value) {
    tensor *claiming = tensor_in(*value);
    if (!claiming) {
        return;
    }
    const DLTensor honest = claiming->dl;
    for (size_t i = 0; i < COUNT(too_large); i++) {
        claiming->dl.ndim = too_large[i].rank;
        claiming->dl.shape = (int64_t *)too_large[i].extents;
        assert_error(sb_run(test_target.context, prepared->op, &prepared->call), SB_BAD_VALUE,
                     "needs at most 2^48 elements");
    }
    claiming->dl = honest;
}

START_TEST(too_many_elements) {
    const request example = full_example(_i, 40);
    const prepared_call *prepared = prepare_call(&test_target, &example);
    for (size_t i = 0; i < prepared->call.arg_count; i++) {
        try_too_large(prepared, &prepared->args[i]);
    }
    for (size_t i = 0; i < prepared->call.output_count; i++) {
        try_too_large(prepared, &prepared->output_values[i]);
    }
    assert_untouched(prepared->outputs[0]);
}
END_TEST

/* One element of a permutation costs as much as all. */
START_TEST(a_workspace_past_memory) {
    const int64_t n = INT64_C(1) << 31;
    const sb_region first = {sizeof first, 1, &n, .extent = (int64_t[]){1}};
    const prepared_call *prepared = PREPARE("permutation", {ARG("n", n)}, .region = &first);
    assert_error(sb_run(test_target.context, prepared->op, &prepared->call), SB_NO_MEMORY,
                 "permutation: out of memory for a workspace of ");
    assert_untouched(prepared->outputs[0]);
    assert_usable(test_target.context);
}
END_TEST

TEST_SUITE(limits) {
    if (!on_gpu()) {
        tcase_add_checked_fixture(tests, cap_memory, lift_cap);
        tcase_add_loop_test(tests, too_many_elements, 0, count_ops());
        tcase_add_test(tests, a_workspace_past_memory);
    }
}

#endif
