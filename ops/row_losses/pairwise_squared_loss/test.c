#include "tests/oracle/row_losses.h"

#define OP "pairwise_squared_loss"

static long double definition(const exact_row *row) {
    const long double n = row->columns;
    long double sum = 0, squares = 0;
    for (int i = 0; i < row->columns; i++) {
        const long double difference = row->pred[i] - row->target[i];
        sum += difference;
        squares += difference * difference;
    }
    return n > 1 ? 4 * (n * squares - sum * sum) / (n * (n - 1)) : 0;
}

START_TEST(follows_its_definition) {
    expect_definition(&(row_loss){{OP}, definition, 3, -2, 2}, FLOAT_TYPE);
    expect_loss((request){OP,
                          {ARG("pred", TENSOR(FLOAT_TYPE, SHAPE(1, 3), 1, 1, 1)),
                           ARG("target", TENSOR(FLOAT_TYPE, SHAPE(1, 3), 0, 0.5, 1))}},
                1);
}
END_TEST

/* The squares' sum is 3e12 here, which float32 holds to about 1e5. */
START_TEST(a_common_offset_costs_no_digits) {
    const tensor *pred = TENSOR(SB_FLOAT32, SHAPE(3), 1e6, 1e6 + 0.5, 1e6 + 1);
    const request asked = {
        OP,
        {ARG("pred", pred), ARG("target", TENSOR(SB_FLOAT32, SHAPE(3), 0, 0, 0)), ARG("grad", 1)}};
    expect_loss(asked, 1);
    assert_same_bits(run_accepted(&asked).outputs[1], TENSOR(SB_FLOAT32, SHAPE(3), -2, 0, 2));
}
END_TEST

START_TEST(bad_rows_are_flagged) {
    for (int input = 0; input < 2; input++) {
        expect_bad_input(OP, FLOAT_TYPE, input, NAN);
        expect_bad_input(OP, FLOAT_TYPE, input, HUGE_VAL);
        expect_bad_input(OP, FLOAT_TYPE, input, -HUGE_VAL);
    }
}
END_TEST

TEST_SUITE(pairwise_squared_loss) {
    add_float_test(tests, follows_its_definition);
    tcase_add_test(tests, a_common_offset_costs_no_digits);
    add_float_test(tests, bad_rows_are_flagged);
}
