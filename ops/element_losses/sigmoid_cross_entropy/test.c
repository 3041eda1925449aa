#include "tests/oracle/terms.h"

static void formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    /* ln(1 + e^p) is max(p, 0) + ln(1 + e^-|p|), and t is y + smoothing (1/2 - y). */
    mpfr_abs(addends[0], p, MPFR_RNDN);
    exact_decay(addends[0], addends[0], MPFR_RNDN);
    mpfr_log1p(addends[0], addends[0], MPFR_RNDN);
    mpfr_ui_sub(addends[1], mpfr_sgn(p) > 0, y, MPFR_RNDN);
    mpfr_mul(addends[1], addends[1], p, MPFR_RNDN);
    mpfr_sub_d(addends[2], y, 0.5, MPFR_RNDN);
    mpfr_mul_d(addends[2], addends[2], setting, MPFR_RNDN);
    mpfr_mul(addends[2], addends[2], p, MPFR_RNDN);
}

static const term_loss loss = {"sigmoid_cross_entropy", "smoothing", formula, -20, 20, 0, 1, 3};

START_TEST(follows_its_formula) {
    expect_formula(&loss, FLOAT_TYPE, 0);
    expect_formula(&loss, FLOAT_TYPE, 0.1);
    expect_formula(&loss, FLOAT_TYPE, 1);
}
END_TEST

START_TEST(extremes_give_their_limits) {
    const known_term known[] = {
        {0, 1, log(2), -0.5}, {-0.0, 0, log(2), 0.5},     {HUGE_VAL, 1, 0, 0},
        {-HUGE_VAL, 0, 0, 0}, {HUGE_VAL, 0, HUGE_VAL, 1}, {-HUGE_VAL, 1, HUGE_VAL, -1},
        {32768, 0, 32768, 1}, {-32768, 0, 0, 0},          {100, 1, exp(-100), -exp(-100)},
        {NAN, 0, NAN, NAN},   {0, NAN, NAN, NAN},         {1, HUGE_VAL, NAN, NAN}};
    expect_known(&loss, FLOAT_TYPE, 0, known, SB_COUNT(known));
}
END_TEST

/* (1 - t) ln(1 + e^p) + setting t ln(1 + e^-p), for a smoothing of 1/4. */
static void weighted_formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    EXACT(t);
    mpfr_mul_d(t, y, 0.75, MPFR_RNDN);
    mpfr_add_d(t, t, 0.125, MPFR_RNDN);
    mpfr_exp(addends[0], p, MPFR_RNDN);
    mpfr_log1p(addends[0], addends[0], MPFR_RNDN);
    mpfr_sub(addends[1], addends[0], p, MPFR_RNDN);
    mpfr_mul(addends[1], addends[1], t, MPFR_RNDN);
    mpfr_mul_d(addends[1], addends[1], setting, MPFR_RNDN);
    mpfr_ui_sub(t, 1, t, MPFR_RNDN);
    mpfr_mul(addends[0], addends[0], t, MPFR_RNDN);
}

START_TEST(pos_weight_multiplies_the_positive_part) {
    term_loss weighted = {"sigmoid_cross_entropy", "pos_weight", weighted_formula, -20, 20, 0, 1, 5,
                          ARG("smoothing", 0.25)};
    expect_formula(&weighted, FLOAT_TYPE, 0.3);
    expect_formula(&weighted, FLOAT_TYPE, 7);
    weighted.other = (argument)ARG("smoothing", 0);
    const known_term known[] = {{0, 1, 3 * log(2), -1.5},
                                {0, 0, log(2), 0.5},
                                {-32768, 1, 98304, -3},
                                {32768, 0, 32768, 1},
                                {HUGE_VAL, 1, 0, 0},
                                {-HUGE_VAL, 1, HUGE_VAL, -3},
                                {84, 1, 3 * exp(-84), -3 * exp(-84)}};
    expect_known(&weighted, FLOAT_TYPE, 3, known, SB_COUNT(known));
    expect_bad_setting(&weighted, 2, HUGE_VAL);
}
END_TEST

START_TEST(matches_libnd4j) {
    expect_loss((request){"sigmoid_cross_entropy",
                          {ARG("pred", case_multiples(FLOAT_TYPE, 0.1)),
                           ARG("target", case_labels(FLOAT_TYPE)), ARG("weights", 0.5),
                           ARG("reduction", "sum")}},
                11.218797);
}
END_TEST

START_TEST(a_bad_smoothing_is_flagged) {
    expect_bad_setting(&loss, 0.1, -0.5);
    expect_bad_setting(&loss, 0.1, 1.5);
}
END_TEST

TEST_SUITE(sigmoid_cross_entropy) {
    add_float_test(tests, follows_its_formula);
    add_float_test(tests, extremes_give_their_limits);
    add_float_test(tests, pos_weight_multiplies_the_positive_part);
    tcase_add_loop_test(tests, matches_libnd4j, SB_FLOAT32, SB_FLOAT64 + 1);
    tcase_add_test(tests, a_bad_smoothing_is_flagged);
}
