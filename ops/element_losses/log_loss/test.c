#include "tests/oracle/terms.h"

static void formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    EXACT(factor);
    mpfr_add_d(addends[0], p, setting, MPFR_RNDN);
    mpfr_log(addends[0], addends[0], MPFR_RNDN);
    mpfr_neg(factor, y, MPFR_RNDN);
    mpfr_mul(addends[0], addends[0], factor, MPFR_RNDN);
    mpfr_d_sub(addends[1], setting, p, MPFR_RNDN);
    mpfr_log1p(addends[1], addends[1], MPFR_RNDN);
    mpfr_sub_ui(factor, y, 1, MPFR_RNDN);
    mpfr_mul(addends[1], addends[1], factor, MPFR_RNDN);
}

static const term_loss loss = {"log_loss", "eps", formula, 0.004, 0.996, 0, 1, 4};

START_TEST(follows_its_formula) {
    expect_formula(&loss, FLOAT_TYPE, 1e-7);
    expect_formula(&loss, FLOAT_TYPE, 0);
    expect_formula(&loss, FLOAT_TYPE, 0.01);
}
END_TEST

START_TEST(extremes_give_their_limits) {
    const double tiny = smallest_value(FLOAT_TYPE);
    const known_term known[] = {{0, 0, 0, 1},
                                {1, 1, 0, -1},
                                {0, 1, HUGE_VAL, -HUGE_VAL},
                                {1, 0, HUGE_VAL, HUGE_VAL},
                                {tiny, 1, -log(tiny), -HUGE_VAL},
                                {tiny, 0, tiny, 1},
                                {-0.5, 0, NAN, NAN},
                                {1.5, 1, NAN, NAN},
                                {0.25, HUGE_VAL, NAN, NAN},
                                {HUGE_VAL, 1, NAN, NAN},
                                {NAN, 0, NAN, NAN},
                                {0, NAN, NAN, NAN}};
    expect_known(&loss, FLOAT_TYPE, 0, known, SB_COUNT(known));
}
END_TEST

START_TEST(the_clamp_acts_only_at_the_ends) {
    term_loss clamped = loss;
    clamped.other = (argument)ARG("clamp", true);
    expect_formula(&clamped, FLOAT_TYPE, 0);
    const double small = round_to(FLOAT_TYPE, 0x1p-50);
    const known_term known[] = {{0, 0, 0, 0},
                                {1, 1, 0, 0},
                                {0, 1, 100, -1e12},
                                {1, 0.25, 75, 0.75e12},
                                {small, 1, fmin(-log(small), 100), (small - 1) * 1e12},
                                {-0.5, 0, NAN, NAN},
                                {1.5, 1, NAN, NAN},
                                {NAN, 0, NAN, NAN}};
    expect_known(&clamped, FLOAT_TYPE, 0, known, SB_COUNT(known));
}
END_TEST

START_TEST(matches_libnd4j) {
    expect_loss((request){"log_loss",
                          {ARG("pred", case_multiples(FLOAT_TYPE, 0.04)),
                           ARG("target", case_multiples(FLOAT_TYPE, 1)), ARG("weights", 0.5),
                           ARG("reduction", "sum")}},
                -113.88643);
}
END_TEST

START_TEST(a_bad_eps_is_flagged) {
    expect_bad_setting(&loss, 0.1, -1);
    expect_bad_setting(&loss, 0.1, 2);
}
END_TEST

TEST_SUITE(log_loss) {
    add_float_test(tests, follows_its_formula);
    add_float_test(tests, extremes_give_their_limits);
    add_float_test(tests, the_clamp_acts_only_at_the_ends);
    tcase_add_loop_test(tests, matches_libnd4j, SB_FLOAT32, SB_FLOAT64 + 1);
    tcase_add_test(tests, a_bad_eps_is_flagged);
}
