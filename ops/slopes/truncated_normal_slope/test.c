#include "tests/oracle/expect.h"
#include "tests/oracle/slopes.h"

enum { X, MEAN, STD, LOW, HIGH };

/* Twice the mass beyond at[place], on the side of the draw. A NaN stands for a default bound. */
static void tail_at(mpfr_ptr tail, mpfr_t *at, int place) {
    EXACT(root);
    mpfr_sqrt_ui(root, 2, MPFR_RNDN);
    mpfr_setsign(root, root, mpfr_less_p(at[X], at[MEAN]), MPFR_RNDN);
    mpfr_sub(tail, at[place], at[MEAN], MPFR_RNDN);
    mpfr_div(tail, tail, at[STD], MPFR_RNDN);
    if (mpfr_nan_p(tail)) {
        mpfr_set_si(tail, place == LOW ? -2 : 2, MPFR_RNDN);
    }
    mpfr_div(tail, tail, root, MPFR_RNDN);
    mpfr_erfc(tail, tail, MPFR_RNDN);
}

static void truncated_law(mpfr_ptr share, mpfr_t *at) {
    EXACT(low);
    EXACT(whole);
    tail_at(low, at, LOW);
    tail_at(whole, at, HIGH);
    tail_at(share, at, X);
    mpfr_sub(whole, low, whole, MPFR_RNDN);
    mpfr_sub(share, low, share, MPFR_RNDN);
    mpfr_div(share, share, whole, MPFR_RNDN);
}

static sb_value unless_nan(double bound) {
    return isnan(bound) ? (sb_value){SB_NONE} : sb_float_value(bound);
}

static double slope_at(sb_type type, const double *at, int moving) {
    return RESULTS("truncated_normal_slope",
                   {ARG("x", TENSOR(type, SHAPE(1), at[X])), ARG("mean", at[MEAN]),
                    ARG("std", at[STD]), ARG("low", unless_nan(at[LOW])),
                    ARG("high", unless_nan(at[HIGH])), ARG("wrt", moving - MEAN)})[0];
}

START_TEST(a_draw_keeps_its_quantile) {
    const double none = (double)NAN;
    const double cases[][SLOPE_ARGUMENTS] = {{0.75, 0.5, 2, -1, 3},
                                             {-0.5, 0.5, 2, -1, 0.25},
                                             {1.5, 0.25, 1, none, none},
                                             {1.5, 0.25, 1, -0.5, none},
                                             {-1, 0.25, 1, none, 4},
                                             {-5, 0, 1, -HUGE_VAL, HUGE_VAL},
                                             {5.625, 0, 1, 5.5, 1e6},
                                             {-100.0078125, 0, 1, -HUGE_VAL, -100},
                                             {1 + 0x1p-22, 0, 1, 1, 1 + 0x1p-20},
                                             {1 + 0x1p-16, 0, 1, 1, 1 + 0x1p-14},
                                             {0x1p-30, 0, 1, -0x1p-28, 0x1p-29}};
    for (int i = 0; i < SB_COUNT(cases); i++) {
        for (int moving = MEAN; moving <= HIGH; moving++) {
            if (isnan(cases[i][moving])) {
                continue;
            }
            const double exact = exact_slope(truncated_law, cases[i], moving);
            expect_near(FLOAT_TYPE, slope_at(FLOAT_TYPE, cases[i], moving), exact,
                        1e-9 * (1 + fabs(cases[i][X])), "slope", i * 10 + moving);
        }
    }
}
END_TEST

START_TEST(a_draw_on_a_bound_follows_it) {
    expect_same(slope_at(FLOAT_TYPE, (const double[]){-1, 0, 1, -1, 2}, LOW), 1, 0);
    expect_same(slope_at(FLOAT_TYPE, (const double[]){9, 0, 1, -1, 2}, HIGH), 1, 1);
    expect_same(slope_at(FLOAT_TYPE, (const double[]){3, 0, 1, 3, 3}, LOW), 0.5, 2);
}
END_TEST

START_TEST(crossed_bounds_are_flagged) {
    const request asked = {"truncated_normal_slope",
                           {ARG("x", TENSOR(FLOAT_TYPE, SHAPE(1), 0.5)), ARG("high", 1.0)}};
    expect_bad_value(asked, "low", 0, 2);
}
END_TEST

TEST_SUITE(truncated_normal_slope) {
    tcase_add_loop_test(tests, a_draw_keeps_its_quantile, SB_FLOAT32, SB_FLOAT64 + 1);
    add_float_test(tests, a_draw_on_a_bound_follows_it);
    add_float_test(tests, crossed_bounds_are_flagged);
}
