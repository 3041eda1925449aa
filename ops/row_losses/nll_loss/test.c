#include "tests/oracle/row_losses.h"

#define OP "nll_loss"

static double class_weight(int column) {
    return 0.25 * ((column + 1) % 7);
}

/* The labels are the first column, the middle one and the last. */
static long double definition(const exact_row *row) {
    const int label = (row->columns - 1) * row->index / 2;
    return -row->pred[label] * (long double)class_weight(label);
}

START_TEST(follows_its_definition) {
    const int lengths[] = {1, 2, 21, 51, 300, 4100};
    for (int i = 0; i < SB_COUNT(lengths); i++) {
        const int columns = lengths[i], middle = (columns - 1) / 2;
        double *weights = new_doubles(columns);
        for (int column = 0; column < columns; column++) {
            weights[column] = class_weight(column);
        }
        const request asked = {
            OP,
            {ARG("target", TENSOR(SB_INT32, SHAPE(LOSS_ROWS), 0, middle, columns - 1)),
             ARG("class_weights", tensor_of_doubles(FLOAT_TYPE, SHAPE(columns), weights))}};
        expect_definition_at(&(row_loss){asked, definition, 8}, FLOAT_TYPE, columns);
    }
}
END_TEST

/* The example in ONNX's definition of NegativeLogLikelihoodLoss, whose classes lie along axis 1. */
START_TEST(matches_onnx) {
    const request asked = {
        OP,
        {ARG("pred", TENSOR(SB_FLOAT64, SHAPE(2, 3, 2), 1, 2, 2, 2, 3, 2, 0, 1, 2, 2, 1, 2)),
         ARG("target", TENSOR(SB_INT64, SHAPE(2, 2), 2, 1, 0, 2)), ARG("axis", 1),
         ARG("class_weights", TENSOR(SB_FLOAT64, SHAPE(3), 0.2, 0.3, 0.1))}};
    expect_loss(with_argument(asked, (argument)ARG("reduction", "sum")), -1.1);
    expect_loss(asked, -1.1 / 0.7);
    expect_loss(with_argument(asked, (argument)ARG("ignore_index", 1)), -0.5 / 0.4);
    expect_loss(with_argument(asked, (argument)ARG("target", 2)), -2);
    expect_refused(with_argument(asked, (argument)ARG("target", 3)), "among the classes");
}
END_TEST

START_TEST(an_empty_mean_is_zero_or_nan) {
    for (int run = 0; run < 8; run++) {
        const int rows = run & 2 ? 600 : 0, flag = run & 1;
        const outcome result = RUN_ALL(
            OP, {ARG("pred", broadcast_tensor(TENSOR(FLOAT_TYPE, SHAPE(1), -1), SHAPE(rows, 2))),
                 ARG("target", -100), ARG("nan_if_empty", flag), ARG("grad", run / 4)});
        ck_assert_int_eq(result.bad_count, 0);
        expect_same(download_doubles(result.outputs[0])[0], flag ? (double)NAN : 0, run);
        if (result.outputs[1]) {
            expect_within(download_doubles(result.outputs[1]), 2 * rows, 0, 0);
        }
    }
}
END_TEST

START_TEST(only_the_label_s_column_can_spoil_a_row) {
    for (int grad = 0; grad < 2; grad++) {
        const outcome result =
            RUN_ALL(OP, {ARG("pred", TENSOR(FLOAT_TYPE, SHAPE(5, 3), -1, NAN, 0, -HUGE_VAL, 0, 0,
                                            NAN, 0, 0, 0, 0, 0, 0, 0, -1)),
                         ARG("target", TENSOR(SB_INT8, SHAPE(5), 0, 0, 0, 3, 2)),
                         ARG("class_weights", TENSOR(FLOAT_TYPE, SHAPE(3), 2, 1, HUGE_VAL)),
                         ARG("reduction", "none"), ARG("grad", grad)});
        const double *found = download_doubles(result.outputs[0]);
        ck_assert(result.bad_count == 3 && result.first_bad == 2);
        ck_assert(found[0] == 2 && found[1] == HUGE_VAL);
        expect_nan_rows(result.outputs[0], 2, 3);
    }
}
END_TEST

TEST_SUITE(nll_loss) {
    add_float_test(tests, follows_its_definition);
    tcase_add_test(tests, matches_onnx);
    add_float_test(tests, an_empty_mean_is_zero_or_nan);
    add_float_test(tests, only_the_label_s_column_can_spoil_a_row);
}
