#include "tests/oracle/row_losses.h"

#define OP "cross_entropy"

typedef struct {
    double smoothing, z_loss, softcap; /* 0 for none */
    bool weighted;
} options;

static options chosen;

/* The first column, the middle one and the last. */
static int label_of(int row, int columns) {
    return (columns - 1) * row / 2;
}

static double class_weight(int column) {
    return chosen.weighted ? 0.25 * (column % 7) : 1;
}

static long double definition(const exact_row *row) {
    const long double cap = (long double)chosen.softcap, s = (long double)chosen.smoothing;
    long double *logits = row->target, loss = 0;
    for (int i = 0; i < row->columns; i++) {
        logits[i] = cap > 0 ? cap * tanhl(row->pred[i] / cap) : row->pred[i];
    }
    const long double lse = log_sum_exp(logits, row->columns, 1);
    for (int i = 0; i < row->columns; i++) {
        const long double mass =
            (1 - s) * (i == label_of(row->index, row->columns)) + s / row->columns;
        loss += (long double)class_weight(i) * mass * (lse - logits[i]);
    }
    return loss + (long double)chosen.z_loss * lse * lse;
}

static void expect_exact(sb_type type, int columns, double spread) {
    double *weights = new_doubles(columns);
    for (int i = 0; i < columns; i++) {
        weights[i] = class_weight(i);
    }
    const tensor *labels = TENSOR(SB_INT32, SHAPE(LOSS_ROWS), label_of(0, columns),
                                  label_of(1, columns), label_of(2, columns));
    const tensor *shared =
        chosen.weighted ? tensor_of_doubles(type, SHAPE(columns), weights) : NULL;
    request asked = {OP,
                     {ARG("target", labels), ARG("smoothing", chosen.smoothing),
                      ARG("z_loss", chosen.z_loss), ARG("class_weights", shared)}};
    if (chosen.softcap > 0) {
        asked = with_argument(asked, (argument)ARG("softcap", chosen.softcap));
    }
    expect_definition_at(&(row_loss){asked, definition, spread}, type, columns);
}

START_TEST(follows_its_definition) {
    const options all[] = {{0}, {0.125, 0x1p-6}, {1, .weighted = true}, {0.25, 0x1p-10, 5, true}};
    const int lengths[] = {1, 2, 21, 51, 300, 4100};
    for (int i = 0; i < SB_COUNT(all); i++) {
        chosen = all[i];
        for (int j = 0; j < SB_COUNT(lengths) - (FLOAT_TYPE < SB_FLOAT32); j++) {
            expect_exact(FLOAT_TYPE, lengths[j], 8);
        }
        chosen.z_loss = 0;
        expect_exact(FLOAT_TYPE, 9, 3e4);
    }
}
END_TEST

START_TEST(known_values_hold) {
    const double *found =
        RESULTS(OP, {ARG("pred", TENSOR(SB_FLOAT32, SHAPE(2, 3), 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)),
                     ARG("target", TENSOR(SB_INT64, SHAPE(2), 1, 0)), ARG("reduction", "none")});
    expect_near(SB_FLOAT32, found[0], 1.1019429, 2e-7, "known", 0);
    expect_near(SB_FLOAT32, found[1], 1.2019429, 2e-7, "known", 1);
}
END_TEST

static tensor *zero_logits(sb_type type, int rows, int columns) {
    const tensor *row = tensor_of_doubles(type, SHAPE(1, columns), new_doubles(columns));
    return broadcast_tensor(row, SHAPE(rows, columns));
}

/* The first has over 2^31 elements. The second's sum overflows float16. */
START_TEST(huge_batches_hold) {
    const double *found = RESULTS(OP, {ARG("pred", zero_logits(SB_FLOAT32, 18423, 131072)),
                                       ARG("target", 131071), ARG("reduction", "none")});
    expect_within(found, 18423, 11.783501, 11.783503);
    expect_loss(
        (request){OP, {ARG("pred", zero_logits(SB_FLOAT16, 20500, 14749)), ARG("target", 0)}},
        9.598931);
}
END_TEST

/* Each row that counts costs ln 4. The third is ignored, and the fourth has no weight. */
START_TEST(means_heed_ignored_rows_and_class_weights) {
    const double denominators[] = {0, 1, 2 * 0.5 + 1 * 3, 2};
    for (int reduction = SB_REDUCE_SUM; reduction < SB_COUNT(denominators); reduction++) {
        const request asked = {OP,
                               {ARG("pred", zero_logits(SB_FLOAT32, 4, 4)),
                                ARG("target", TENSOR(SB_UINT8, SHAPE(4), 1, 3, 2, 9)),
                                ARG("weights", TENSOR(SB_FLOAT32, SHAPE(4), 2, 1, 5, 0)),
                                ARG("class_weights", TENSOR(SB_FLOAT32, SHAPE(4), 1, 0.5, 7, 3)),
                                ARG("ignore_index", 2), ARG("reduction", reduction),
                                ARG("grad", 1)}};
        expect_loss(asked, 4 * log(4) / denominators[reduction]);
        const double *gradient = download_doubles(run_accepted(&asked).outputs[1]);
        ck_assert_double_eq(gradient[7], 3 * -0.75 / denominators[reduction]);
        expect_within(gradient + 8, 8, 0, 0);
    }
}
END_TEST

START_TEST(ignoring_every_row_gives_zero) {
    const outcome result =
        RUN_ALL(OP, {ARG("pred", TENSOR(FLOAT_TYPE, SHAPE(2, 2), 1, 2, NAN, 4)),
                     ARG("target", TENSOR(SB_INT8, SHAPE(2), -100, -100)), ARG("grad", 1)});
    ck_assert_int_eq(result.bad_count, 0);
    expect_within(download_doubles(result.outputs[0]), 1, 0, 0);
    expect_within(download_doubles(result.outputs[1]), 4, 0, 0);
}
END_TEST

/* The columns are the rows (0, ln 3), (0, 0) and one that is ignored. */
START_TEST(the_classes_may_lie_along_any_axis) {
    const request asked = {OP,
                           {ARG("pred", TENSOR(SB_FLOAT64, SHAPE(2, 3), 0, 0, 9, log(3), 0, 9)),
                            ARG("target", TENSOR(SB_INT8, SHAPE(3), 0, 1, -100)), ARG("axis", 0),
                            ARG("grad", 1), ARG("nan_if_empty", 1)}};
    expect_loss(asked, (log(4) + log(2)) / 2);
    const double *gradient = download_doubles(run_with_backward(&asked).outputs[1]);
    const double exact[] = {-0.375, 0.25, 0, 0.375, -0.25, 0};
    for (int i = 0; i < SB_COUNT(exact); i++) {
        expect_near(SB_FLOAT64, gradient[i], exact[i], 1e-15, "gradient", i);
    }
    expect_refused(with_argument(asked, (argument)ARG("target", 2)), "among the classes");
    const request ignored = with_argument(asked, (argument)ARG("target", -100));
    expect_same(download_doubles(run_accepted(&ignored).outputs[0])[0], NAN, 0);
}
END_TEST

START_TEST(minus_infinity_costs_only_at_the_label) {
    const outcome result =
        RUN_ALL(OP, {ARG("pred", TENSOR(FLOAT_TYPE, SHAPE(2, 2), -HUGE_VAL, 0, -HUGE_VAL, 0)),
                     ARG("target", TENSOR(SB_INT64, SHAPE(2), 1, 0)), ARG("reduction", "none"),
                     ARG("grad", 1)});
    assert_same_bits(result.outputs[0], TENSOR(compute_type(FLOAT_TYPE), SHAPE(2), 0, HUGE_VAL));
    assert_same_bits(result.outputs[1], TENSOR(FLOAT_TYPE, SHAPE(2, 2), 0, 0, -1, 1));
}
END_TEST

/* Such a row has no share of the mean, so the other's gradient is as it would be alone. */
START_TEST(a_label_out_of_range_is_flagged) {
    const int lengths[] = {4, 64, 8192};
    for (int i = 0; i < SB_COUNT(lengths); i++) {
        const int columns = lengths[i];
        const double bad[] = {-1, columns, 0x1p32, 0x1p62, -0x1p63};
        for (int j = 0; j < SB_COUNT(bad); j++) {
            const outcome result =
                RUN_ALL(OP, {ARG("pred", zero_logits(SB_FLOAT32, 2, columns)),
                             ARG("target", TENSOR(SB_INT64, SHAPE(2), 0, bad[j])), ARG("grad", 1)});
            ck_assert(result.bad_count == 1 && result.first_bad == 1);
            expect_nan_rows(result.outputs[1], 1, 1);
            ck_assert_double_eq(download_doubles(result.outputs[1])[1], 1.0 / columns);
        }
    }
}
END_TEST

START_TEST(bad_logits_and_class_weights_are_flagged) {
    const tensor *logits =
        TENSOR(FLOAT_TYPE, SHAPE(5, 2), 1, 2, 0, NAN, HUGE_VAL, 0, -HUGE_VAL, -HUGE_VAL, 3, 4);
    const request asked = {OP, {ARG("pred", logits), ARG("target", 0), ARG("reduction", "none")}};
    expect_nan_rows(run_accepted(&asked).outputs[0], 1, 3);
    const request capped = with_argument(asked, (argument)ARG("softcap", 30));
    expect_nan_rows(run_accepted(&capped).outputs[0], 1, 1);
    const request weighted = with_argument(
        asked, (argument)ARG("class_weights", TENSOR(FLOAT_TYPE, SHAPE(2), 1, HUGE_VAL)));
    ck_assert_int_eq(run_accepted(&weighted).bad_count, 5);
    ck_assert_int_eq(TRY(OP, {ARG("pred", logits), ARG("target", 0.5)}).code, SB_BAD_TYPE);
    expect_refused(with_argument(asked, (argument)ARG("target", 2)), "among the classes");
    expect_refused(
        with_argument(asked, (argument)ARG("class_weights", TENSOR(FLOAT_TYPE, SHAPE(1), 1))),
        "class_weights");
}
END_TEST

TEST_SUITE(cross_entropy) {
    add_float_test(tests, follows_its_definition);
    tcase_add_test(tests, known_values_hold);
    if (on_fast_target() && !quick) {
        tcase_add_test(tests, huge_batches_hold);
    }
    tcase_add_test(tests, means_heed_ignored_rows_and_class_weights);
    add_float_test(tests, ignoring_every_row_gives_zero);
    tcase_add_test(tests, the_classes_may_lie_along_any_axis);
    add_float_test(tests, minus_infinity_costs_only_at_the_label);
    tcase_add_test(tests, a_label_out_of_range_is_flagged);
    add_float_test(tests, bad_logits_and_class_weights_are_flagged);
}
