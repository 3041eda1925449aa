#include "tests/oracle/least_squares.h"

static outcome run(const regression *batch, layout order) {
    const request asked = request_for("linear_gradient", batch, order);
    return run_accepted(&asked);
}

/* Against long double. The bound is in units of the mean size of a column's terms. */
static void expect_accurate(const regression *one, const double *found) {
    const int64_t rows = one->size.rows, columns = one->size.columns;
    const size_t bytes = (size_t)columns * sizeof(long double);
    long double *sums = memset(scratch(bytes), 0, bytes);
    double *sizes = new_doubles(columns);
    for (int64_t i = 0; i < rows; i++) {
        const double *x = one->x + i * columns;
        long double residual = -(long double)one->y[i];
        double size = fabs(one->y[i]);
        for (int64_t j = 0; j < columns; j++) {
            residual += (long double)x[j] * (long double)one->theta[j];
            size += fabs(x[j] * one->theta[j]);
        }
        for (int64_t j = 0; j < columns; j++) {
            sums[j] += (long double)x[j] * residual;
            sizes[j] += fabs(x[j]) * size;
        }
    }
    for (int64_t j = 0; j < columns && rows > 0; j++) {
        expect_near(one->type, found[j], (double)(sums[j] / rows),
                    2 * epsilon_of(one->type) * sizes[j] / (double)rows, "gradient", j);
    }
}

static void expect_right(const regression *batch, layout order) {
    const outcome result = run(batch, order);
    const double *found = download_doubles(result.outputs[0]);
    ck_assert_int_eq(result.bad_count, 0);
    for (int64_t index = 0; index < batch->size.problems; index++, found += batch->size.columns) {
        const regression one = problem_of(batch, index);
        const double *means = ordered_means(&one);
        expect_accurate(&one, found);
        for (int64_t j = 0; j < one.size.columns; j++) {
            expect_near(one.type, found[j], means[j], 0, "gradient in its order", j);
        }
    }
}

/* The layouts take turns, so that each meets several types and sizes. */
START_TEST(the_gradient_is_right_and_has_one_order) {
    for (int type = SB_FLOAT16; type <= SB_FLOAT64; type++) {
        const regression_size size = regression_sizes[_i];
        const bool small = size.rows * size.columns < 100000;
        if (small || type == SB_FLOAT32 || (on_gpu() && !quick)) {
            const regression batch = seeded_regression(type, size);
            expect_right(&batch, LAYOUT_DENSE);
            assert_same_bits(run(&batch, LAYOUT_UNALIGNED + (_i + type) % 5).outputs[0],
                             run(&batch, LAYOUT_DENSE).outputs[0]);
        }
    }
}
END_TEST

/* Only alone does a transposed problem have its columns along memory. */
static void expect_same_by_columns(sb_type type, int64_t rows, int64_t columns) {
    const regression one = seeded_regression(type, (regression_size){1, rows, columns});
    assert_same_bits(run(&one, LAYOUT_TRANSPOSED).outputs[0], run(&one, LAYOUT_DENSE).outputs[0]);
}

START_TEST(a_column_major_x_has_the_same_order) {
    expect_same_by_columns(_i % 3 ? SB_FLOAT32 : SB_FLOAT64, regression_sizes[_i].rows,
                           regression_sizes[_i].columns);
}
END_TEST

/* A GPU reads such an x twice. */
START_TEST(so_has_a_large_and_wide_one) {
    if (on_gpu()) {
        expect_same_by_columns(FLOAT_TYPE, 4100, 520);
        expect_same_by_columns(FLOAT_TYPE, 8300, 255);
    }
}
END_TEST

START_TEST(types_may_be_mixed) {
    const tensor *x = TENSOR(SB_INT8, SHAPE(2, 2), 1, 2, 3, 4),
                 *y = TENSOR(SB_INT64, SHAPE(2), 1, 1);
    const double *found =
        RESULTS("linear_gradient",
                {ARG("x", x), ARG("y", y), ARG("theta", TENSOR(FLOAT_TYPE, SHAPE(2), 0.5, -1))});
    ck_assert(found[0] == -6.5 && found[1] == -9.5);
}
END_TEST

START_TEST(a_bad_value_spoils_its_problem_alone) {
    static const regression_size sizes[] = {{5, 3, 2}, {5, 300, 300}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const regression batch = seeded_regression(FLOAT_TYPE, sizes[i]);
        const double *clean = download_doubles(run(&batch, LAYOUT_DENSE).outputs[0]);
        problem_of(&batch, 1).x[3] = HUGE_VAL;
        problem_of(&batch, 2).y[2] = NAN;
        problem_of(&batch, 3).theta[1] = -HUGE_VAL;
        const outcome result = run(&batch, LAYOUT_DENSE);
        const double *found = download_doubles(result.outputs[0]);
        ck_assert(result.bad_count == 3 && result.first_bad == 1);
        for (int64_t at = 0; at < 5 * sizes[i].columns; at++) {
            expect_same(found[at], at / sizes[i].columns % 4 ? (double)NAN : clean[at], at);
        }
    }
}
END_TEST

START_TEST(a_residual_may_be_too_large_to_square) {
    const tensor *one = TENSOR(SB_FLOAT32, SHAPE(1, 1), 1),
                 *y = TENSOR(SB_FLOAT32, SHAPE(1), 0x1p100);
    ck_assert(RESULTS("linear_gradient", {ARG("x", one), ARG("y", y), ARG("theta", one)})[0] ==
              -0x1p100);
}
END_TEST

/* The first call leaves NaNs where the second keeps its residuals. */
START_TEST(a_problem_may_have_no_features) {
    double nans[128];
    for (size_t i = 0; i < COUNT(nans); i++) {
        nans[i] = (double)NAN;
    }
    const tensor *x = tensor_of_doubles(SB_FLOAT32, SHAPE(128, 1), nans);
    const tensor *y = new_tensor(test_target.device, SB_FLOAT32, SHAPE(128));
    RUN_ALL("linear_gradient",
            {ARG("x", x), ARG("y", y), ARG("theta", TENSOR(SB_FLOAT32, SHAPE(1), 1))});
    const tensor *none = new_tensor(test_target.device, SB_FLOAT32, SHAPE(128, 0));
    const tensor *theta = new_tensor(test_target.device, SB_FLOAT32, SHAPE(0));
    ck_assert_int_eq(
        RUN("linear_gradient", {ARG("x", none), ARG("y", y), ARG("theta", theta)})->count, 0);
}
END_TEST

START_TEST(shapes_must_agree) {
    const regression batch = seeded_regression(SB_FLOAT32, (regression_size){2, 4, 3});
    const request asked = request_for("linear_gradient", &batch, LAYOUT_DENSE);
    const tensor *five = tensor_of_doubles(SB_FLOAT32, SHAPE(5), batch.x);
    expect_refused(with_argument(asked, (argument)ARG("x", five)),
                   "needs the axes [...,samples,features]");
    expect_refused(with_argument(asked, (argument)ARG("y", five)), "y makes 5 samples");
    expect_refused(with_argument(asked, (argument)ARG("theta", five)), "theta makes 5 features");
}
END_TEST

TEST_SUITE(linear_gradient) {
    tcase_add_loop_test(tests, the_gradient_is_right_and_has_one_order, 0, REGRESSION_SIZES);
    tcase_add_loop_test(tests, a_column_major_x_has_the_same_order, 0, REGRESSION_SIZES);
    add_float_test(tests, so_has_a_large_and_wide_one);
    add_float_test(tests, types_may_be_mixed);
    add_float_test(tests, a_bad_value_spoils_its_problem_alone);
    tcase_add_test(tests, a_residual_may_be_too_large_to_square);
    tcase_add_test(tests, a_problem_may_have_no_features);
    tcase_add_test(tests, shapes_must_agree);
}
