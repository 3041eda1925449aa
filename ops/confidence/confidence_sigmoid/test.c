#include "tests/oracle/exact.h"
#include "tests/oracle/expect.h"

enum { POINTS = 1000 };

static const double lines[][2] = {{0.5, -1}, {1, 0}, {-0.5, 2}, {1, -20}};

static const double *confidences(sb_type type, int count, const double *s, const double *line) {
    return RESULTS("confidence_sigmoid", {ARG("s", tensor_of_doubles(type, SHAPE(count), s)),
                                          ARG("scale", line[0]), ARG("bias", line[1])});
}

static void expect_exact(sb_type type, const double *s, const double *line) {
    const double *found = confidences(type, POINTS, s, line);
    const double flushed = exp(type == SB_FLOAT64 ? -690 : -80);
    expect_within(found, POINTS, 0, 1);
    for (int i = 0; i < POINTS; i++) {
        EXACT(x);
        mpfr_set_d(x, round_to(compute_type(type), fma(line[0], s[i], line[1])), MPFR_RNDN);
        exact_decay(x, x, MPFR_RNDN);
        mpfr_add_ui(x, x, 1, MPFR_RNDN);
        mpfr_ui_div(x, 1, x, MPFR_RNDN);
        const double exact = mpfr_get_d(x, MPFR_RNDN);
        const double slack = exact < flushed ? flushed : 3 * ulp_at(compute_type(type), exact);
        expect_near(type, found[i], exact, slack, "confidence", i);
    }
}

START_TEST(is_accurate_from_the_smallest_to_the_largest) {
    const double low = log2(smallest_value(FLOAT_TYPE)), high = log2(largest_value(FLOAT_TYPE));
    double wide[POINTS], near[POINTS];
    for (int i = 0; i < POINTS; i++) {
        wide[i] = round_to(FLOAT_TYPE, exp2(low + (high - low) * i / POINTS));
        near[i] = round_to(FLOAT_TYPE, 60.0 * i / POINTS);
    }
    wide[POINTS - 1] = largest_value(FLOAT_TYPE);
    for (int i = 0; i < SB_COUNT(lines); i++) {
        expect_exact(FLOAT_TYPE, wide, lines[i]);
        expect_exact(FLOAT_TYPE, near, lines[i]);
    }
}
END_TEST

START_TEST(has_its_known_values) {
    for (int i = 0; i < SB_COUNT(lines); i += 2) {
        const double *found = confidences(FLOAT_TYPE, 2, (double[]){3, HUGE_VAL}, lines[i]);
        expect_near(FLOAT_TYPE, found[0], 0.62245933, 6e-8, "confidence", i);
        expect_same(found[1], lines[i][0] > 0, i);
    }
    expect_same(confidences(FLOAT_TYPE, 1, (double[]){HUGE_VAL}, (double[]){0, 0})[0], 0.5, 0);
}
END_TEST

START_TEST(coefficients_must_be_finite) {
    const tensor *s =
        tensor_of_doubles(SB_FLOAT32, SHAPE(BAD_VALUE_ELEMENTS), new_doubles(BAD_VALUE_ELEMENTS));
    const request asked = {"confidence_sigmoid", {ARG("s", s), ARG("scale", 1), ARG("bias", 0)}};
    expect_bad_value(asked, "scale", 1, HUGE_VAL);
    expect_bad_value(asked, "bias", 1, NAN);
}
END_TEST

TEST_SUITE(confidence_sigmoid) {
    add_float_test(tests, is_accurate_from_the_smallest_to_the_largest);
    add_float_test(tests, has_its_known_values);
    tcase_add_test(tests, coefficients_must_be_finite);
}
