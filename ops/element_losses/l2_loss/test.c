/* With the simplest loss, these also test what the driver does for all of them. */
#include "tests/oracle/terms.h"

/* Several spans and a ragged end. */
enum { ROWS = 7, COLUMNS = 1501, ELEMENTS = ROWS * COLUMNS };

START_TEST(matches_libnd4j) {
    const tensor *x = TENSOR(FLOAT_TYPE, SHAPE(8), -1, 2, 1.5, -1.4, 1, 2, 2, 1);
    expect_loss((request){"l2_loss", {ARG("x", x)}}, 9.605);
}
END_TEST

static double *wave(sb_type type) {
    double *x = new_doubles(ELEMENTS);
    for (int i = 0; i < ELEMENTS; i++) {
        x[i] = round_to(type, 3 * sin(i));
    }
    return x;
}

static double factor_of(const double *weights, int reduction) {
    double denominator = 0;
    for (int row = 0; row < ROWS; row++) {
        denominator += COLUMNS * (reduction == SB_REDUCE_MEAN ? weights[row] : weights[row] != 0);
    }
    return reduction < SB_REDUCE_MEAN ? 1 : denominator == 0 ? 0 : 1 / denominator;
}

static void expect_reduction(sb_type type, const double *x, const double *weights, int reduction) {
    const double upstream = -0.75, factor = factor_of(weights, reduction);
    const double slack = 3 * epsilon_of(type);
    const outcome result = run_with_backward(
        &(request){"l2_loss",
                   {ARG("x", tensor_of_doubles(type, SHAPE(ROWS, COLUMNS), x)),
                    ARG("weights", tensor_of_doubles(SB_FLOAT64, SHAPE(ROWS, 1), weights)),
                    ARG("reduction", reduction), ARG("grad", true), ARG("upstream", upstream)}});
    ck_assert_int_eq(result.bad_count, 0);
    const double *losses = download_doubles(result.outputs[0]);
    const double *gradient = download_doubles(result.outputs[1]);
    long double total = 0, size = 0;
    for (int i = 0; i < ELEMENTS; i++) {
        const double weight = weights[i / COLUMNS] * factor;
        const double slope = weight == 0 ? 0 : weight * x[i];
        const double loss = weight == 0 ? 0 : slope * x[i] / 2;
        expect_near(type, gradient[i], slope * upstream, slack * fabs(slope), "gradient", i);
        if (reduction == SB_REDUCE_NONE) {
            expect_near(compute_type(type), losses[i], loss, slack * fabs(loss), "loss", i);
        }
        total += (long double)loss;
        size += (long double)fabs(loss);
    }
    if (reduction != SB_REDUCE_NONE) {
        expect_near(compute_type(type), losses[0], (double)total, slack * (double)size, "total", 0);
    }
}

static void expect_every_reduction(sb_type type, const double *x, const double *weights) {
    for (int reduction = 0; reduction <= SB_REDUCE_MEAN_NONZERO; reduction++) {
        expect_reduction(type, x, weights, reduction);
    }
}

START_TEST(weights_scale_every_reduction_and_zeros_hide) {
    double *x = wave(FLOAT_TYPE);
    x[COLUMNS] = NAN;
    x[2 * COLUMNS - 1] = HUGE_VAL;
    expect_every_reduction(FLOAT_TYPE, x, (double[ROWS]){0.5, 0, 2, -0.25, 1, 3, -0.0});
}
END_TEST

START_TEST(a_zero_denominator_gives_zero) {
    expect_every_reduction(FLOAT_TYPE, wave(FLOAT_TYPE), (double[ROWS]){0});
    expect_every_reduction(FLOAT_TYPE, wave(FLOAT_TYPE), (double[ROWS]){1, -1});
}
END_TEST

/* No 1 / sum(w) is a normal float32, and the last two weights overflow a sum of four. */
START_TEST(a_mean_takes_weights_of_any_size) {
    const tensor *x = broadcast_tensor(TENSOR(SB_FLOAT32, SHAPE(1), 2), SHAPE(1024));
    const double weights[] = {0x1p-145, 0x1.8p122, 0x1p126, -0x1.8p126};
    for (int i = 0; i < SB_COUNT(weights); i++) {
        const outcome result = RUN_ALL("l2_loss", {ARG("x", x), ARG("weights", weights[i]),
                                                   ARG("reduction", "mean"), ARG("grad", true)});
        expect_within(download_doubles(result.outputs[0]), 1, 2, 2);
        expect_within(download_doubles(result.outputs[1]), 1024, 0x1p-9 - 3e-10, 0x1p-9 + 3e-10);
    }
}
END_TEST

START_TEST(an_empty_tensor_costs_nothing) {
    const tensor *x = new_tensor(test_target.device, FLOAT_TYPE, SHAPE(3, 0));
    for (int reduction = 0; reduction <= SB_REDUCE_MEAN_NONZERO; reduction++) {
        const tensor *out = RUN("l2_loss", {ARG("x", x), ARG("weights", 2.0),
                                            ARG("reduction", reduction), ARG("grad", true)});
        ck_assert_int_eq(out->count, reduction != SB_REDUCE_NONE);
        expect_within(download_doubles(out), (int)out->count, 0, 0);
    }
}
END_TEST

START_TEST(a_bad_element_spoils_the_total_and_its_own_gradient) {
    double *x = wave(FLOAT_TYPE);
    x[5000] = x[ELEMENTS - 1] = NAN;
    const outcome result =
        RUN_ALL("l2_loss",
                {ARG("x", tensor_of_doubles(FLOAT_TYPE, SHAPE(ELEMENTS), x)), ARG("grad", true)});
    ck_assert(result.bad_count == 2 && result.first_bad == 5000);
    ck_assert(isnan(download_doubles(result.outputs[0])[0]));
    const double *gradient = download_doubles(result.outputs[1]);
    for (int i = 0; i < ELEMENTS; i++) {
        expect_same(gradient[i], x[i], i);
    }
}
END_TEST

/* A float32 accumulator would have stopped growing after 2^24 of them. */
START_TEST(a_sum_stays_accurate_past_two_billion_elements) {
    enum { LINE = 4096, LINES = (1 << 19) + 3 };
    const double *x = wave(SB_FLOAT32);
    double exact = 0;
    for (int i = 0; i < LINE; i++) {
        exact += x[i] * x[i] / 2 * LINES;
    }
    const tensor *line = tensor_of_doubles(SB_FLOAT32, SHAPE(LINE), x);
    const double *sum = RESULTS("l2_loss", {ARG("x", broadcast_tensor(line, SHAPE(LINES, LINE)))});
    expect_near(SB_FLOAT32, sum[0], exact, 1e-8 * exact, "sum", 0);
}
END_TEST

TEST_SUITE(l2_loss) {
    tcase_add_loop_test(tests, matches_libnd4j, SB_FLOAT32, SB_FLOAT64 + 1);
    add_float_test(tests, weights_scale_every_reduction_and_zeros_hide);
    add_float_test(tests, a_zero_denominator_gives_zero);
    tcase_add_test(tests, a_mean_takes_weights_of_any_size);
    add_float_test(tests, an_empty_tensor_costs_nothing);
    add_float_test(tests, a_bad_element_spoils_the_total_and_its_own_gradient);
    if (on_fast_target() && !quick) {
        tcase_add_test(tests, a_sum_stays_accurate_past_two_billion_elements);
    }
}
