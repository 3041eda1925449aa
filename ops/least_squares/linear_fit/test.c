#include "tests/oracle/least_squares.h"

typedef struct {
    double lr, l2, tol;
    int steps;
} settings;

static request fit_request(const regression *batch, settings with, layout order) {
    const argument more[] = {ARG("lr", with.lr), ARG("l2", with.l2), ARG("tol", with.tol),
                             ARG("steps", with.steps), ARG("history", 1)};
    request asked = request_for("linear_fit", batch, order);
    for (size_t i = 0; i < COUNT(more); i++) {
        asked = with_argument(asked, more[i]);
    }
    return asked;
}

/* Moves the problem's theta. A problem that has stopped finds the same loss again. */
static void expect_descent(const regression *one, settings with, const double *theta,
                           const double *history) {
    const sb_type type = one->type, loss_type = type == SB_FLOAT64 ? type : SB_FLOAT32;
    const int64_t columns = one->size.columns;
    for (int step = 0; step < with.steps; step++) {
        double *gradient = ordered_means(one);
        const double loss = computed_fma(type, with.l2, ordered_norm(one), gradient[columns]) / 2;
        expect_near(loss_type, history[step], loss, 0, "loss", step);
        bool steep = false;
        for (int64_t j = 0; j < columns; j++) {
            gradient[j] = computed_fma(type, with.l2, one->theta[j], gradient[j]);
            steep |= fabs(gradient[j]) >= computed(type, with.tol);
        }
        for (int64_t j = 0; steep && j < columns; j++) {
            one->theta[j] = computed_fma(type, -with.lr, gradient[j], one->theta[j]);
        }
    }
    for (int64_t j = 0; j < columns; j++) {
        expect_near(type, theta[j], one->theta[j], 0, "theta", j);
    }
}

static void expect_right(sb_type type, regression_size size, settings with, layout order) {
    const regression batch = seeded_regression(type, size);
    const request asked = fit_request(&batch, with, order);
    const outcome result = run_accepted(&asked);
    const double *theta = download_doubles(result.outputs[0]);
    const double *history = download_doubles(result.outputs[1]);
    ck_assert_int_eq(result.bad_count, 0);
    for (int64_t index = 0; index < size.problems; index++) {
        const regression one = problem_of(&batch, index);
        expect_descent(&one, with, theta + index * size.columns, history + index * with.steps);
    }
}

START_TEST(steps_follow_the_definition) {
    const regression_size size = regression_sizes[_i];
    const settings with = {1 / (double)(size.columns + 1), _i % 3 ? 0.125 : 0, 0, 2};
    for (int type = SB_FLOAT16; type <= SB_FLOAT64; type++) {
        if (on_gpu() ? !quick || type == SB_FLOAT32 : type == SB_FLOAT16 + _i % 4) {
            expect_right(type, size, with, (_i + type) % LAYOUT_COUNT);
        }
    }
}
END_TEST

START_TEST(a_column_major_x_has_the_same_losses) {
    static const regression_size sizes[] = {{1, 2101, 9}, {1, 61, 301}, {1, 70, 2}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        expect_right(FLOAT_TYPE, sizes[i], (settings){0.003, 0.125, 0, 2}, LAYOUT_TRANSPOSED);
    }
}
END_TEST

START_TEST(each_problem_stops_by_itself) {
    static const regression_size sizes[] = {{21, 12, 3}, {4, 300, 6}, {4, 4100, 2}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        expect_right(FLOAT_TYPE, sizes[i], (settings){0.9, 0.25, 0.02, 12}, LAYOUT_DENSE);
        expect_right(FLOAT_TYPE, sizes[i], (settings){0.9, 0, 0, 0}, LAYOUT_DENSE);
    }
}
END_TEST

/* X 1000 x 10 and theta uniform on [0, 1), with y = X theta. */
static request exact_problem(sb_type type, regression *made) {
    *made = seeded_regression(type, (regression_size){1, 1000, 10});
    for (int at = 0; at < 10000; at++) {
        made->x[at] = fabs(made->x[at]);
        made->theta[at % 10] = fabs(made->theta[at % 10]);
        made->y[at / 10] = (at % 10 ? made->y[at / 10] : 0) + made->x[at] * made->theta[at % 10];
    }
    return request_for("linear_fit", made, LAYOUT_DENSE);
}

START_TEST(the_defaults_recover_the_coefficients) {
    regression exact;
    const request asked = exact_problem(SB_FLOAT64, &exact);
    const double *theta = RESULTS("linear_fit", {asked.args[0], asked.args[1]});
    const double *closer = RESULTS("linear_fit", {asked.args[0], asked.args[1], ARG("lr", 0.7),
                                                  ARG("steps", 1L << 48), ARG("tol", 1e-12)});
    for (int j = 0; j < 10; j++) {
        ck_assert_double_eq_tol(theta[j], exact.theta[j], 1e-3);
        ck_assert_double_eq_tol(closer[j], exact.theta[j], 1e-10);
    }
}
END_TEST

/* The first loss is 0, or nothing but rounding. */
START_TEST(a_start_at_the_solution_is_no_divergence) {
    regression exact;
    const request asked =
        with_argument(exact_problem(FLOAT_TYPE, &exact), (argument)ARG("steps", 30));
    ck_assert_int_eq(run_accepted(&asked).bad_count, 0);
}
END_TEST

/* One x serves a sweep of rates: stable, growing, overflowing, invalid and stable. */
START_TEST(a_rate_that_diverges_is_flagged) {
    static const regression_size sizes[] = {{1, 20, 3}, {1, 4100, 3}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const regression batch = seeded_regression(FLOAT_TYPE, sizes[i]);
        const request stable = fit_request(&batch, (settings){0.5, 0, 0, 16}, LAYOUT_DENSE);
        const tensor *rates = TENSOR(SB_FLOAT32, SHAPE(5), 0.5, 8, 1e30, -1, 0.5);
        const request sweep = with_argument(stable, (argument)ARG("lr", rates));
        const outcome alone = run_accepted(&stable), result = run_accepted(&sweep);
        ck_assert(alone.bad_count == 0 && result.bad_count == 3 && result.first_bad == 1);
        for (int output = 0; output < 2; output++) {
            const double *good = download_doubles(alone.outputs[output]);
            const double *found = download_doubles(result.outputs[output]);
            const int64_t length = alone.outputs[output]->count;
            for (int64_t at = 0; at < 5 * length; at++) {
                expect_same(found[at], at / length % 4 ? (double)NAN : good[at % length], at);
            }
        }
    }
}
END_TEST

/* One step at a rate of 2^20 solves x theta = y, since x is 2^-10 throughout. */
START_TEST(a_result_beyond_float16_is_flagged) {
    const int rows = _i ? 70000 : 1;
    double *x = new_doubles(rows), *y = new_doubles(3L * rows);
    for (int i = 0; i < rows; i++) {
        x[i] = 0x1p-10;
        y[i] = 32;
        y[rows + i] = -128;
        y[2 * rows + i] = -32;
    }
    const request asked = {"linear_fit",
                           {ARG("x", tensor_of_doubles(SB_FLOAT16, SHAPE(rows, 1), x)),
                            ARG("y", tensor_of_doubles(SB_FLOAT16, SHAPE(3, rows), y)),
                            ARG("lr", 0x1p20), ARG("steps", 2)}};
    const outcome result = run_accepted(&asked);
    const double *theta = download_doubles(result.outputs[0]);
    ck_assert(result.bad_count == 1 && result.first_bad == 1);
    ck_assert(theta[0] == 32768 && isnan(theta[1]) && theta[2] == -32768);
}
END_TEST

START_TEST(bad_settings_are_refused) {
    const regression batch = seeded_regression(SB_FLOAT32, (regression_size){1, 4, 3});
    expect_refused(fit_request(&batch, (settings){.lr = NAN}, LAYOUT_DENSE), "lr");
    expect_refused(fit_request(&batch, (settings){.l2 = -1}, LAYOUT_DENSE), "l2");
    expect_refused(fit_request(&batch, (settings){.tol = -1}, LAYOUT_DENSE), "tol");
    expect_refused(fit_request(&batch, (settings){.steps = -1}, LAYOUT_DENSE), "steps");
}
END_TEST

/* Each step takes a quarter off the weight, which rounding would stop at a subnormal. */
START_TEST(a_weight_that_decays_reaches_zero) {
    tensor *x = TENSOR(SB_FLOAT32, SHAPE(1, 1), 1), *y = TENSOR(SB_FLOAT32, SHAPE(1), 0);
    tensor *theta = TENSOR(SB_FLOAT32, SHAPE(1), 1);
    const tensor *fit = RUN("linear_fit", {ARG("x", x), ARG("y", y), ARG("theta", theta),
                                           ARG("lr", 0.25), ARG("steps", 400)});
    ck_assert_double_eq(download_doubles(fit)[0], 0);
}
END_TEST

static int count_down(void *left) {
    return --*(int *)left == 0;
}

/* In one small problem, one that threads share, and many. */
START_TEST(the_host_can_interrupt) {
    static const regression_size sizes[] = {{1, 100, 16}, {1, 9000, 64}, {9000, 2, 2}};
    const regression batch = seeded_regression(SB_FLOAT32, sizes[_i]);
    const request endless = with_argument(request_for("linear_fit", &batch, LAYOUT_DENSE),
                                          (argument)ARG("steps", 1L << 48));
    prepared_call *prepared = prepare_call(&test_target, &endless);
    int left = 2;
    prepared->call.interrupt = count_down;
    prepared->call.interrupt_data = &left;
    ck_assert_int_eq(sb_set_threads(test_target.context, 2), SB_OK);
    ck_assert_int_eq(run_prepared(&test_target, prepared).code, SB_INTERRUPTED);
    ck_assert_str_eq(sb_last_error(), "linear_fit: interrupted by the host");
    ck_assert_int_eq(left, 0);
}
END_TEST

TEST_SUITE(linear_fit) {
    tcase_add_loop_test(tests, steps_follow_the_definition, 0, REGRESSION_SIZES);
    add_float_test(tests, a_column_major_x_has_the_same_losses);
    tcase_add_test(tests, a_weight_that_decays_reaches_zero);
    add_float_test(tests, each_problem_stops_by_itself);
    tcase_add_test(tests, the_defaults_recover_the_coefficients);
    add_float_test(tests, a_start_at_the_solution_is_no_divergence);
    add_float_test(tests, a_rate_that_diverges_is_flagged);
    tcase_add_loop_test(tests, a_result_beyond_float16_is_flagged, 0, 2);
    tcase_add_test(tests, bad_settings_are_refused);
    if (!on_gpu() && on_fast_target()) {
        tcase_add_loop_test(tests, the_host_can_interrupt, 0, 3);
    }
}
