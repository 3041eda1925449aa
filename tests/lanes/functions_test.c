/* The functions of function_table.h against MPFR, and the builds against each other. */
#include <float.h>
#include <math.h>

#include "lanes/target.h"
#include "measure.h"
#include "tests/oracle/formats.h"
#include "tests/support/support.h"

enum { SAMPLES = 2 };

static sb_type width_of(int loop) {
    return loop % 2 ? SB_FLOAT64 : SB_FLOAT32;
}

START_TEST(stays_within_its_bound_with_equal_bits) {
    const int function = _i / 2;
    const char *name = lane_functions[function].name;
    finding worst = {0};
    for (uint64_t sample = 0; sample < SAMPLES; sample++) {
        measure_sample(function, width_of(_i), sample, &worst);
    }
    ck_assert_msg(!worst.differs_in, "%s has other bits in %s", name, worst.differs_in);
    ck_assert_msg(worst.ulps <= contract_of(function, width_of(_i))->ulps, "%s(%a) is %g ulp off",
                  name, worst.x, worst.ulps);
}
END_TEST

START_TEST(a_planted_error_is_measured) {
    const sb_type type = width_of(_i);
    finding worst = {0};
    confirm(FUNCTION_exp, type, 0, 1 + 3 * ulp_at(type, 1), &worst);
    ck_assert(worst.ulps == 3);
    confirm(FUNCTION_exp, type, 0, NAN, &worst);
    ck_assert(isinf(worst.ulps));
}
END_TEST

static const struct {
    int function;
    double x, y;
} exact_results[] = {{FUNCTION_exp, 0, 1},
                     {FUNCTION_exp, NAN, 0},
                     {FUNCTION_exp, -HUGE_VAL, 0},
                     {FUNCTION_exp, -800, 0},
                     {FUNCTION_exp, 800, INFINITY},
                     {FUNCTION_decay, 0, 1},
                     {FUNCTION_decay, 691, 0},
                     {FUNCTION_decay, FLT_MAX, 0},
                     {FUNCTION_decay, INFINITY, 0},
                     {FUNCTION_decay, NAN, NAN},
                     {FUNCTION_expm1, 0, 0},
                     {FUNCTION_expm1, 0x1p-140, 0x1p-140},
                     {FUNCTION_expm1, -HUGE_VAL, -1},
                     {FUNCTION_expm1, NAN, NAN},
                     {FUNCTION_log, 1, 0},
                     {FUNCTION_log1p, 0, 0},
                     {FUNCTION_log1p, 0x1p-140, 0x1p-140},
                     {FUNCTION_sin_pi, 0, 0},
                     {FUNCTION_cos_pi, 0, 1},
                     {FUNCTION_erfcx, INFINITY, 0}};

START_TEST(special_values_are_exact) {
    const int function = exact_results[_i / 2].function;
    const double expected = exact_results[_i / 2].y;
    double x[POINTS] = {exact_results[_i / 2].x}, y[POINTS];
    ck_assert_ptr_null(evaluate(function, width_of(_i), x, y));
    ck_assert_msg(y[0] == expected || (isnan(y[0]) && isnan(expected)), "%s(%a) is %a",
                  lane_functions[function].name, x[0], y[0]);
}
END_TEST

TEST_SUITE(lane_functions) {
    tcase_add_loop_test(tests, stays_within_its_bound_with_equal_bits, 0, 2 * FUNCTION_COUNT);
    tcase_add_loop_test(tests, a_planted_error_is_measured, 0, 2);
    tcase_add_loop_test(tests, special_values_are_exact, 0, 2 * SB_COUNT(exact_results));
}
