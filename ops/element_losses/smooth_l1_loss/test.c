#include "tests/oracle/terms.h"

static void formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    EXACT(distance);
    mpfr_sub(distance, p, y, MPFR_RNDN);
    mpfr_abs(distance, distance, MPFR_RNDN);
    if (mpfr_cmp_d(distance, setting) < 0) {
        mpfr_sqr(addends[0], distance, MPFR_RNDN);
        mpfr_div_d(addends[0], addends[0], 2 * setting, MPFR_RNDN);
    } else {
        mpfr_sub_d(addends[0], distance, setting / 2, MPFR_RNDN);
    }
}

static const term_loss loss = {"smooth_l1_loss", "beta", formula, -4, 4, -4, 4, 4};

START_TEST(follows_its_formula) {
    expect_formula(&loss, FLOAT_TYPE, 1);
    expect_formula(&loss, FLOAT_TYPE, 0);
    expect_formula(&loss, FLOAT_TYPE, 1.0 / 9);
    expect_formula(&loss, FLOAT_TYPE, 7);
}
END_TEST

START_TEST(extremes_give_their_limits) {
    const known_term known[] = {{3, 3, 0, 0},
                                {3, 1, 2, 1},
                                {-HUGE_VAL, 1, HUGE_VAL, -1},
                                {HUGE_VAL, HUGE_VAL, NAN, NAN},
                                {NAN, 0, NAN, NAN},
                                {0, NAN, NAN, NAN}};
    expect_known(&loss, FLOAT_TYPE, 0, known, SB_COUNT(known));
    const double tiny = smallest_value(compute_type(FLOAT_TYPE));
    expect_known(&loss, FLOAT_TYPE, 16 * tiny, known, SB_COUNT(known));
    const known_term subnormal = {8 * tiny, 0, 2 * tiny, 0.5};
    expect_known(&loss, compute_type(FLOAT_TYPE), 16 * tiny, &subnormal, 1);
}
END_TEST

START_TEST(a_bad_beta_is_flagged) {
    expect_bad_setting(&loss, 0, -1);
}
END_TEST

TEST_SUITE(smooth_l1_loss) {
    add_float_test(tests, follows_its_formula);
    add_float_test(tests, extremes_give_their_limits);
    tcase_add_test(tests, a_bad_beta_is_flagged);
}
