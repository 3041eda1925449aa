#include "tests/oracle/expect.h"
#include "tests/oracle/slopes.h"

enum { X, ALPHA, BETA, DRAWS = 5 };

/* Of the logarithm of a gamma variate, about this many deviations from its middle. */
static double log_quantile(double alpha, double z) {
    return z < 0 ? log(alpha) + z * sqrt(1 / alpha + 1 / (alpha * alpha))
                 : log(alpha + z * sqrt(alpha) + z * z / 3);
}

/* A `beta` of 0 stands for none. Every value is one of float32. */
static void expect_slopes(sb_type type, float alpha, float beta, int moving) {
    const double places[DRAWS] = {-5, -0.7, 0.01, 1.3, 5}, a = (double)alpha, b = (double)beta;
    double x[DRAWS];
    for (int i = 0; i < DRAWS; i++) {
        const double z = places[i];
        x[i] = (double)(float)(log_quantile(a, z) - (b > 0 ? log_quantile(b, -z / 2) : 0));
    }
    const double *found =
        RESULTS("shape_slope", {ARG("x", tensor_of_doubles(type, SHAPE(DRAWS), x)),
                                ARG("alpha", a),
                                ARG("wrt", moving - ALPHA),
                                {b > 0 ? "beta" : NULL, VALUE(b)}});
    const double bound = fmin(a, b > 0 ? b : a) > 0x1p20 ? 1e-6 : type == SB_FLOAT64 ? 1e-9 : 1e-7;
    for (int i = 0; i < DRAWS; i++) {
        const double at[SLOPE_ARGUMENTS] = {x[i], a, b};
        const double exact = exact_slope(b > 0 ? logit_beta_law : log_gamma_law, at, moving);
        expect_near(type, found[i], exact, fabs(exact) * bound, "slope", i);
    }
}

START_TEST(a_gamma_draw_keeps_its_quantile) {
    const float shapes[] = {1e-4F, 0.03F, 0.5F, 1, 2, 7.5F, 300, 1e6F, 3e6F};
    for (int i = 0; i < SB_COUNT(shapes); i++) {
        expect_slopes(FLOAT_TYPE, shapes[i], 0, ALPHA);
    }
}
END_TEST

/* A whole shape ends the continued fraction, but not its derivative. */
START_TEST(a_beta_draw_keeps_its_quantile) {
    const float shapes[][2] = {{1e-4F, 1e-4F}, {1e-3F, 5},  {0.5F, 0.5F}, {1, 1},
                               {2, 3},         {40, 0.5F},  {1e9F, 0.5F}, {3, 1e12F},
                               {2e3F, 7e3F},   {2e6F, 9e6F}};
    for (int i = 0; i < SB_COUNT(shapes); i++) {
        expect_slopes(FLOAT_TYPE, shapes[i][0], shapes[i][1], ALPHA);
        expect_slopes(FLOAT_TYPE, shapes[i][0], shapes[i][1], BETA);
    }
}
END_TEST

START_TEST(extremes_stay_finite) {
    const sb_type type = FLOAT_TYPE;
    const double most = largest_value(type), least = smallest_value(type);
    const tensor *x = TENSOR(type, SHAPE(5, 1, 1), -HUGE_VAL, -1e30, 0, 80, HUGE_VAL);
    const tensor *alpha = TENSOR(type, SHAPE(4, 1), least, 1e-15, 1, most);
    const tensor *beta = TENSOR(type, SHAPE(4), least, 1e-15, 1, most);
    expect_within(RESULTS("shape_slope", {ARG("x", x), ARG("alpha", alpha)}), 20, -most, most);
    expect_within(RESULTS("shape_slope", {ARG("x", x), ARG("alpha", alpha), ARG("beta", beta)}), 80,
                  -most, most);
}
END_TEST

START_TEST(a_shape_of_zero_gives_zero_and_a_negative_one_is_flagged) {
    const request asked = {"shape_slope", {ARG("x", TENSOR(FLOAT_TYPE, SHAPE(1), -1.0))}};
    const request zero = with_argument(asked, (argument)ARG("alpha", 0.0));
    expect_same(download_doubles(run_clean(&zero))[0], 0, 0);
    expect_bad_value(asked, "alpha", 2, -1);
}
END_TEST

TEST_SUITE(shape_slope) {
    tcase_add_loop_test(tests, a_gamma_draw_keeps_its_quantile, SB_FLOAT32, SB_FLOAT64 + 1);
    tcase_add_loop_test(tests, a_beta_draw_keeps_its_quantile, SB_FLOAT32, SB_FLOAT64 + 1);
    tcase_add_loop_test(tests, extremes_stay_finite, SB_FLOAT32, SB_FLOAT64 + 1);
    add_float_test(tests, a_shape_of_zero_gives_zero_and_a_negative_one_is_flagged);
}
