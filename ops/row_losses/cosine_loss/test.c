#include "tests/oracle/row_losses.h"

static long double definition(const exact_row *row) {
    long double product = 0;
    for (int i = 0; i < row->columns; i++) {
        product += row->pred[i] * row->target[i];
    }
    return 1 - product;
}

START_TEST(follows_its_definition) {
    expect_definition(&(row_loss){{"cosine_loss"}, definition, 0.25, -0.25, 0.25}, FLOAT_TYPE);
}
END_TEST

START_TEST(works_along_any_axis) {
    const tensor *halves =
        broadcast_tensor(TENSOR(FLOAT_TYPE, SHAPE(1, 1, 1), 0.5), SHAPE(2, 3, 4));
    const request asked = {"cosine_loss",
                           {ARG("pred", halves), ARG("target", case_multiples(FLOAT_TYPE, 1)),
                            ARG("weights", 0.5), ARG("axis", 1), ARG("reduction", "sum"),
                            ARG("grad", 1)}};
    expect_loss(asked, -71);
    assert_same_bits(run_accepted(&asked).outputs[1], case_multiples(FLOAT_TYPE, -0.5));
    expect_refused(with_argument(asked, (argument)ARG("axis", 3)), "axis");
}
END_TEST

START_TEST(bad_rows_are_flagged) {
    for (int input = 0; input < 2; input++) {
        expect_bad_input("cosine_loss", FLOAT_TYPE, input, NAN);
        expect_bad_input("cosine_loss", FLOAT_TYPE, input, -HUGE_VAL);
    }
}
END_TEST

TEST_SUITE(cosine_loss) {
    add_float_test(tests, follows_its_definition);
    add_float_test(tests, works_along_any_axis);
    add_float_test(tests, bad_rows_are_flagged);
}
