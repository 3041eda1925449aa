#include "tests/oracle/row_losses.h"

#define OP "softmax_cross_entropy"
#define SMOOTHING 0.125

static long double definition(const exact_row *row) {
    const long double s = (long double)SMOOTHING, lse = log_sum_exp(row->pred, row->columns, 1);
    long double loss = 0;
    for (int i = 0; i < row->columns; i++) {
        loss += (row->target[i] * (1 - s) + s / row->columns) * (lse - row->pred[i]);
    }
    return loss;
}

START_TEST(follows_its_definition) {
    const request asked = {OP, {ARG("smoothing", SMOOTHING)}};
    expect_definition(&(row_loss){asked, definition, 8, 0, 0.25}, FLOAT_TYPE);
    expect_definition_at(&(row_loss){asked, definition, 3e4, 0, 1}, FLOAT_TYPE, 7);
}
END_TEST

START_TEST(the_known_value_holds) {
    expect_loss((request){OP,
                          {ARG("pred", case_multiples(FLOAT_TYPE, 0.1)),
                           ARG("target", case_labels(FLOAT_TYPE)), ARG("weights", 0.5),
                           ARG("reduction", "sum")}},
                8.5552132);
}
END_TEST

START_TEST(minus_infinity_costs_only_under_mass) {
    const outcome result =
        RUN_ALL(OP, {ARG("pred", TENSOR(FLOAT_TYPE, SHAPE(2, 2), -HUGE_VAL, 0, -HUGE_VAL, 0)),
                     ARG("target", TENSOR(FLOAT_TYPE, SHAPE(2, 2), 0, 1, 1, 0)),
                     ARG("reduction", "none"), ARG("grad", 1)});
    assert_same_bits(result.outputs[0], TENSOR(compute_type(FLOAT_TYPE), SHAPE(2), 0, HUGE_VAL));
    assert_same_bits(result.outputs[1], TENSOR(FLOAT_TYPE, SHAPE(2, 2), 0, 0, -1, 1));
}
END_TEST

START_TEST(bad_rows_are_flagged) {
    for (int input = 0; input < 2; input++) {
        expect_bad_input(OP, FLOAT_TYPE, input, NAN);
        expect_bad_input(OP, FLOAT_TYPE, input, HUGE_VAL);
    }
    expect_bad_input(OP, FLOAT_TYPE, 1, -HUGE_VAL);
}
END_TEST

TEST_SUITE(softmax_cross_entropy) {
    add_float_test(tests, follows_its_definition);
    tcase_add_loop_test(tests, the_known_value_holds, SB_FLOAT32, SB_FLOAT64 + 1);
    add_float_test(tests, minus_infinity_costs_only_under_mass);
    add_float_test(tests, bad_rows_are_flagged);
}
