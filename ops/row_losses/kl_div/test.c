#include "tests/oracle/row_losses.h"

#define TEMPERATURE 1.5

static long double definition(const exact_row *row) {
    const long double t = (long double)TEMPERATURE;
    const long double student = log_sum_exp(row->pred, row->columns, t);
    const long double teacher = log_sum_exp(row->target, row->columns, t);
    long double divergence = 0;
    for (int i = 0; i < row->columns; i++) {
        const long double log_q = row->target[i] / t - teacher;
        divergence += expl(log_q) * (log_q - (row->pred[i] / t - student));
    }
    return t * t * divergence;
}

START_TEST(follows_its_definition) {
    const request asked = {"kl_div", {ARG("temperature", TEMPERATURE)}};
    expect_definition(&(row_loss){asked, definition, 6, -5, 9}, FLOAT_TYPE);
    expect_definition_at(&(row_loss){asked, definition, 3e4, 1000, 1008}, FLOAT_TYPE, 7);
}
END_TEST

START_TEST(equal_logits_cost_nothing) {
    const tensor *logits = TENSOR(FLOAT_TYPE, SHAPE(4), 0.3, -HUGE_VAL, 2, -70);
    const outcome result =
        RUN_ALL("kl_div", {ARG("pred", logits), ARG("target", logits), ARG("grad", 1)});
    expect_within(download_doubles(result.outputs[0]), 1, 0, 0);
    expect_within(download_doubles(result.outputs[1]), 4, 0, 0);
}
END_TEST

START_TEST(minus_infinity_costs_only_in_the_student) {
    const tensor *masked = TENSOR(FLOAT_TYPE, SHAPE(2), 0, -HUGE_VAL);
    const tensor *even = TENSOR(FLOAT_TYPE, SHAPE(2), 0, 0);
    expect_loss((request){"kl_div", {ARG("pred", even), ARG("target", masked)}}, log(2));
    const request asked = {"kl_div", {ARG("pred", masked), ARG("target", even), ARG("grad", 1)}};
    ck_assert(download_doubles(run_clean(&asked))[0] == HUGE_VAL);
    assert_same_bits(run_accepted(&asked).outputs[1], TENSOR(FLOAT_TYPE, SHAPE(2), 0.5, -0.5));
    const request for_teacher = with_argument(asked, (argument)ARG("wrt", "target"));
    ck_assert_int_eq(run_accepted(&for_teacher).bad_count, 1);
}
END_TEST

START_TEST(bad_rows_are_flagged) {
    for (int input = 0; input < 2; input++) {
        expect_bad_input("kl_div", FLOAT_TYPE, input, NAN);
        expect_bad_input("kl_div", FLOAT_TYPE, input, HUGE_VAL);
    }
}
END_TEST

TEST_SUITE(kl_div) {
    add_float_test(tests, follows_its_definition);
    add_float_test(tests, equal_logits_cost_nothing);
    add_float_test(tests, minus_infinity_costs_only_in_the_student);
    add_float_test(tests, bad_rows_are_flagged);
}
