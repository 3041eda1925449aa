#include "../functions.h"
#include "tests/oracle/elementwise.h"

enum { COUNT = 100 };
#define EXPONENT 2.5

static const char *const names[] = {FUNCTION_NAMES, "tanh_output", "sigmoid_output"};

/* A central difference, whose step is far too small for a float64 to see. */
static void exact_slope_at(mpfr_ptr slope, int function, double x) {
    EXACT(at);
    EXACT(below);
    const double step = ldexp(fabs(x), -60);
    mpfr_set_d(at, x, MPFR_RNDN);
    mpfr_add_d(at, at, step, MPFR_RNDN);
    exact_function(slope, function, at, EXPONENT);
    mpfr_sub_d(at, at, 2 * step, MPFR_RNDN);
    exact_function(below, function, at, EXPONENT);
    mpfr_sub(slope, slope, below, MPFR_RNDN);
    mpfr_div_d(slope, slope, 2 * step, MPFR_RNDN);
}

static const double *gradients(sb_type type, int function, const double *grad, const double *x) {
    return RESULTS("elementwise_backward",
                   {ARG("grad", tensor_of_doubles(type, SHAPE(COUNT), grad)),
                    ARG("x", tensor_of_doubles(type, SHAPE(COUNT), x)),
                    ARG("function", names[function]), ARG("exponent", EXPONENT)});
}

START_TEST(is_the_gradient_times_the_slope) {
    const double *grad = seeded_values(FLOAT_TYPE, 1, COUNT);
    for (int function = 0; function < TANH_OUTPUT; function++) {
        double *x = seeded_values(FLOAT_TYPE, 2, COUNT);
        for (int i = 0; i < COUNT; i++) {
            x[i] = round_to(FLOAT_TYPE, function == ERFINV ? x[i] / 5 : x[i] * 1.5);
        }
        const double *found = gradients(FLOAT_TYPE, function, grad, x);
        for (int i = 0; i < COUNT; i++) {
            EXACT(exact);
            exact_slope_at(exact, function, x[i]);
            mpfr_mul_d(exact, exact, grad[i], MPFR_RNDN);
            /* The slopes from silu's on pass through 0, where their terms cancel. */
            if (mpfr_number_p(exact)) {
                expect_within_ulps(FLOAT_TYPE, found[i], exact, 6,
                                   function >= SILU ? grad[i] / 2 : 0, names[function], x[i]);
            }
        }
    }
}
END_TEST

START_TEST(two_slopes_follow_from_the_output) {
    const double *grad = seeded_values(FLOAT_TYPE, 1, COUNT),
                 *y = seeded_values(FLOAT_TYPE, 2, COUNT);
    for (int function = TANH_OUTPUT; function <= SIGMOID_OUTPUT; function++) {
        const double *found = gradients(FLOAT_TYPE, function, grad, y);
        for (int i = 0; i < COUNT; i++) {
            EXACT(exact);
            mpfr_set_d(exact, y[i], MPFR_RNDN);
            mpfr_sqr(exact, exact, MPFR_RNDN);
            mpfr_d_sub(exact, function == TANH_OUTPUT ? 1 : y[i], exact, MPFR_RNDN);
            mpfr_mul_d(exact, exact, grad[i], MPFR_RNDN);
            expect_within_ulps(FLOAT_TYPE, found[i], exact, 1.5, 0, names[function], y[i]);
        }
    }
}
END_TEST

START_TEST(an_activation_levels_off_and_passes_nan_on) {
    const double huge = largest_value(FLOAT_TYPE);
    const tensor *x = TENSOR(FLOAT_TYPE, SHAPE(4), huge, -huge, NAN, 1);
    const tensor *grad = TENSOR(FLOAT_TYPE, SHAPE(4), 3, 3, 3, NAN);
    for (int function = SOFTPLUS; function <= GELU_TANH; function++) {
        const double *found = RESULTS("elementwise_backward", {ARG("grad", grad), ARG("x", x),
                                                               ARG("function", names[function])});
        ck_assert_msg(found[0] == 3 && found[1] == 0 && isnan(found[2]) && isnan(found[3]), "%s",
                      names[function]);
    }
}
END_TEST

TEST_SUITE(elementwise_backward) {
    add_float_test(tests, is_the_gradient_times_the_slope);
    add_float_test(tests, two_slopes_follow_from_the_output);
    add_float_test(tests, an_activation_levels_off_and_passes_nan_on);
}
