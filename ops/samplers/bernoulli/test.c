#include "tests/oracle/chances.h"

static bool is_one(double result) {
    if (result != 0 && result != 1) {
        ck_abort_msg("a draw is %g", result);
    }
    return result == 1;
}

START_TEST(ones_come_with_probability_p) {
    expect_chance((request){"bernoulli"}, (sb_type)_i, is_one);
}
END_TEST

START_TEST(draws_are_bool_by_default) {
    ck_assert(RUN("bernoulli", {ARG("p", 0.5)}, .shape = SHAPE(3))->type == SB_BOOL);
    ck_assert(RUN("bernoulli", {ARG("p", TENSOR(SB_FLOAT32, SHAPE(2), 0.25, 1))})->type == SB_BOOL);
}
END_TEST

START_TEST(a_bad_p_gives_false_and_is_flagged) {
    const outcome flagged =
        RUN_ALL("bernoulli", {ARG("p", TENSOR(SB_FLOAT64, SHAPE(4), 1, NAN, 2, 1))},
                .dtype = DTYPE(SB_BOOL));
    ck_assert(flagged.bad_count == 2 && flagged.first_bad == 1);
    ck_assert_mem_eq(download(flagged.outputs[0]), "\1\0\0\1", 4);
}
END_TEST

TEST_SUITE(bernoulli) {
    tcase_add_loop_test(tests, ones_come_with_probability_p, SB_BOOL, SB_TYPE_COUNT);
    tcase_add_test(tests, draws_are_bool_by_default);
    tcase_add_test(tests, a_bad_p_gives_false_and_is_flagged);
}
