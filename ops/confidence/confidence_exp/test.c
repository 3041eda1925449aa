#include "tests/oracle/exact.h"
#include "tests/oracle/expect.h"

enum { POINTS = 2000 };

static const double *confidences(sb_type type, int count, const double *s) {
    return RESULTS("confidence_exp", {ARG("s", tensor_of_doubles(type, SHAPE(count), s))});
}

static void expect_exact(sb_type type, const double *s) {
    const double *found = confidences(type, POINTS, s);
    for (int i = 0; i < POINTS; i++) {
        EXACT(x);
        mpfr_set_d(x, -s[i], MPFR_RNDN);
        mpfr_expm1(x, x, MPFR_RNDN);
        const double exact = -mpfr_get_d(x, MPFR_RNDN);
        const double slack = 2 * ulp_at(compute_type(type), exact);
        expect_near(type, found[i], exact, slack, "confidence", i);
        ck_assert(found[i] >= 0 && found[i] <= 1);
    }
}

START_TEST(is_accurate_from_the_smallest_to_the_largest) {
    const double low = log2(smallest_value(FLOAT_TYPE)), high = log2(largest_value(FLOAT_TYPE));
    double wide[POINTS], near[POINTS];
    for (int i = 0; i < POINTS; i++) {
        wide[i] = round_to(FLOAT_TYPE, exp2(low + (high - low) * i / POINTS));
        near[i] = round_to(FLOAT_TYPE, 23.0 * i / POINTS);
    }
    expect_exact(FLOAT_TYPE, wide);
    expect_exact(FLOAT_TYPE, near);
}
END_TEST

START_TEST(has_its_known_values) {
    const double s[] = {1e-30, 3, 0, HUGE_VAL, 1024, -0.0};
    const double *found = confidences(FLOAT_TYPE, SB_COUNT(s), s);
    expect_same(found[0], round_to(FLOAT_TYPE, 1e-30), 0);
    expect_near(FLOAT_TYPE, found[1], 0.95021293, 6e-8, "confidence", 1);
    const double limits[] = {0, 1, 1, 0};
    for (int i = 0; i < SB_COUNT(limits); i++) {
        expect_same(found[2 + i], limits[i], 2 + i);
    }
}
END_TEST

START_TEST(a_negative_or_nan_s_is_flagged) {
    const tensor *s =
        TENSOR(FLOAT_TYPE, SHAPE(5), 1, -smallest_value(FLOAT_TYPE), NAN, -HUGE_VAL, 0);
    const outcome result = RUN_ALL("confidence_exp", {ARG("s", s)});
    ck_assert(result.bad_count == 3 && result.first_bad == 1);
    const double *found = download_doubles(result.outputs[0]);
    for (int i = 0; i < s->count; i++) {
        ck_assert((isnan(found[i]) != 0) == (i >= 1 && i <= 3));
    }
}
END_TEST

TEST_SUITE(confidence_exp) {
    add_float_test(tests, is_accurate_from_the_smallest_to_the_largest);
    add_float_test(tests, has_its_known_values);
    add_float_test(tests, a_negative_or_nan_s_is_flagged);
}
