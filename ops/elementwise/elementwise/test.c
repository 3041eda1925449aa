#include "../functions.h"
#include "tests/oracle/elementwise.h"

enum { COUNT = 400 };

static const char *const names[] = {FUNCTION_NAMES};

/* A gelu's tail has an absolute error, and so has silu's once the sigmoid is subnormal. */
static double least_of(sb_type type, int function, double x) {
    return function > SILU    ? x / 8
           : function == SILU ? x * (type == SB_FLOAT64 ? DBL_MIN : (double)FLT_MIN)
                              : 0;
}

/* In ulp of the result, or of that number if it is larger. */
static const double bounds[] = {
    [EXP] = 1,    [EXPM1] = 1.5, [LOG] = 0.6,        [LOG1P] = 1,    [LOG2] = 0.6,  [LOG10] = 0.6,
    [SQRT] = 0.5, [RSQRT] = 1.5, [RECIPROCAL] = 0.5, [POWER] = 1.5,  [SIN] = 1,     [COS] = 1,
    [TANH] = 1.5, [ERF] = 1.5,   [ERFC] = 1.5,       [ERFINV] = 1.5, [SIGMOID] = 3, [SOFTPLUS] = 2,
    [SILU] = 3.5, [GELU] = 4,    [GELU_TANH] = 4};

static void expect_function(sb_type type, int function, const double *x, int count,
                            double exponent) {
    const double *found =
        RESULTS("elementwise", {ARG("x", tensor_of_doubles(type, SHAPE(count), x)),
                                ARG("function", names[function]), ARG("exponent", exponent)});
    for (int i = 0; i < count; i++) {
        EXACT(at);
        EXACT(y);
        mpfr_set_d(at, x[i], MPFR_RNDN);
        exact_function(y, function, at, exponent);
        expect_within_ulps(type, found[i], y, bounds[function], least_of(type, function, x[i]),
                           names[function], x[i]);
    }
}

START_TEST(is_accurate_over_all_floats) {
    const double *x = function_arguments(FLOAT_TYPE, COUNT);
    for (int function = 0; function < SB_COUNT(names); function++) {
        expect_function(FLOAT_TYPE, function, x, COUNT, -1.625);
    }
}
END_TEST

START_TEST(special_values_are_those_of_c) {
    const double tiny = smallest_value(FLOAT_TYPE), huge = largest_value(FLOAT_TYPE);
    const double x[] = {0,     -0.0, 1,     -1,       0.5,       -2, tiny,
                        -tiny, huge, -huge, HUGE_VAL, -HUGE_VAL, NAN};
    const double exponents[] = {0,   1,    2, 3,    -1,       -2,        -3,
                                0.5, -0.5, 5, 1e30, HUGE_VAL, -HUGE_VAL, NAN};
    for (int function = 0; function < SB_COUNT(names); function++) {
        expect_function(FLOAT_TYPE, function, x, SB_COUNT(x), 1);
    }
    for (int i = 0; i < SB_COUNT(exponents); i++) {
        expect_function(FLOAT_TYPE, POWER, x, SB_COUNT(x),
                        round_to(compute_type(FLOAT_TYPE), exponents[i]));
    }
}
END_TEST

/* The logarithm's error grows with the exponent. */
START_TEST(a_large_power_keeps_its_digits) {
    const double reach = FLOAT_TYPE == SB_FLOAT64 ? 2000 : 250;
    double *x = seeded_values(FLOAT_TYPE, 3, COUNT);
    for (int i = 0; i < COUNT; i++) {
        x[i] = round_to(FLOAT_TYPE, 1.06 + x[i] / 11);
    }
    expect_function(FLOAT_TYPE, POWER, x, COUNT, reach + 0.25);
}
END_TEST

START_TEST(a_power_that_a_float_holds_is_exact) {
    const double *found = RESULTS(
        "elementwise",
        {ARG("x", TENSOR(FLOAT_TYPE, SHAPE(5), 2, 10, 81, -3, 0.25)), ARG("function", "power"),
         ARG("exponent", TENSOR(FLOAT_TYPE, SHAPE(5), -14, 2, 0.75, 5, -3.5))});
    const double expected[] = {0x1p-14, 100, 27, -243, 128};
    for (int i = 0; i < SB_COUNT(expected); i++) {
        expect_same(found[i], expected[i], i);
    }
}
END_TEST

/* The floats nearest to multiples of pi/2 cancel most. The first is the worst of its type. */
START_TEST(a_sine_near_its_zeros_keeps_its_digits) {
    double *x = new_doubles(COUNT);
    for (int i = 0; i < COUNT; i++) {
        x[i] = round_to(FLOAT_TYPE, floor(pow(1.07, i)) * M_PI_2);
    }
    x[0] = round_to(FLOAT_TYPE, FLOAT_TYPE == SB_FLOAT64 ? 0x1.6ac5b262ca1ffp849 : 0x1.f37c8ap95);
    expect_function(FLOAT_TYPE, SIN, x, COUNT, 1);
    expect_function(FLOAT_TYPE, COS, x, COUNT, 1);
}
END_TEST

TEST_SUITE(elementwise) {
    add_float_test(tests, is_accurate_over_all_floats);
    add_float_test(tests, special_values_are_those_of_c);
    add_float_test(tests, a_large_power_keeps_its_digits);
    add_float_test(tests, a_power_that_a_float_holds_is_exact);
    add_float_test(tests, a_sine_near_its_zeros_keeps_its_digits);
}
