/* The main function of a test program: runs the suites that the linker gathered, on one target. */
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

/* The exit codes that Automake knows. */
enum { EXIT_SKIPPED = 77, EXIT_HARD_ERROR = 99 };
/* Only to end a hang; CK_TIMEOUT_MULTIPLIER scales it. */
enum { TIMEOUT_SECONDS = 900 };

SB_DECLARE_LIST(test_suites, test_suite);

target test_target;
bool quick;
static SRunner *runner;

static void release_all(void) {
    release_scratch(0);
}

TCase *add_suite(const char *name) {
    Suite *suite = suite_create(name);
    TCase *tests = tcase_create(name);
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    tcase_set_tags(tests, name); /* CK_INCLUDE_TAGS picks several suites */
    tcase_add_checked_fixture(tests, NULL, release_all);
    suite_add_tcase(suite, tests);
    srunner_add_suite(runner, suite);
    return tests;
}

static int run_suites(void) {
    runner = srunner_create(NULL);
    for (size_t i = 0; i < SB_LIST_COUNT(test_suites); i++) {
        const test_suite *suite = SB_LIST_ITEMS(test_suites)[i];
        suite->add_tests(add_suite(suite->name));
    }
    /* CUDA does not work in the child of a process that has started it. */
    srunner_set_fork_status(runner, on_gpu() ? CK_NOFORK : CK_FORK_GETENV);
    srunner_run_all(runner, CK_ENV);
    const int run = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : run ? EXIT_SUCCESS : EXIT_SKIPPED;
}

int main(int argc, char **argv) {
    quick = argc == 3 && strcmp(argv[2], "--quick") == 0;
    if (argc != 2 + quick || argv[1][0] == '-') {
        (void)fprintf(stderr, "usage: %s scalar|avx2|avx512|neon|cuda [--quick]\n", argv[0]);
        return EXIT_HARD_ERROR;
    }
    guard_size = quick ? 0 : guard_size;
    const char *why = NULL;
    if (!open_target(argv[1], &test_target, &why)) {
        printf("cannot run on %s: %s\n", argv[1], why);
        return strcmp(argv[1], "scalar") == 0 ? EXIT_HARD_ERROR : EXIT_SKIPPED;
    }
    const int status = run_suites();
    close_target(&test_target);
    return status;
}
