/* Crosses the checks with the ops in the table, plugins' too. */
#include "command/calls/fatal.h"
#include "harness.h"

SB_DECLARE_LIST(op_checks, op_check);

target reference;
static uint64_t random_state;

int64_t random_below(int64_t limit) {
    return (int64_t)(next_random(&random_state) % (uint64_t)limit);
}

bool sampled(void) {
    return !quick || random_below(8) == 0;
}

void check_each_type(const sb_op *op, void (*check)(const sb_op *op, sb_type type)) {
    for (sb_type type = 0; type < SB_TYPE_COUNT; type++) {
        if (sb_type_in(type, op->types)) {
            random_state = type;
            check(op, type);
            release_scratch(0);
        }
    }
}

static void add_checks(const sb_op *op, int index) {
    TCase *tests = add_suite(op->name);
    for (size_t i = 0; i < SB_LIST_COUNT(op_checks); i++) {
        const op_check *check = SB_LIST_ITEMS(op_checks)[i];
        if (!check->applies || check->applies(op)) {
            tcase_add_loop_test(tests, *check->test, index, index + 1);
        }
    }
}

TEST_SUITE(harness) {
    (void)tests;
    const char *why = NULL;
    if (!open_target("scalar", &reference, &why) || sb_set_threads(reference.context, 1) != SB_OK) {
        fatal("%s", sb_last_error());
    }
    for (int i = 0; sb_get_op(test_target.context, (size_t)i); i++) {
        add_checks(sb_get_op(test_target.context, (size_t)i), i);
    }
}
