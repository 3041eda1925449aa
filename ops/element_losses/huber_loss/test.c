#include "tests/oracle/terms.h"

static void formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    EXACT(distance);
    mpfr_sub(distance, p, y, MPFR_RNDN);
    mpfr_abs(distance, distance, MPFR_RNDN);
    if (mpfr_cmp_d(distance, setting) <= 0) {
        mpfr_sqr(addends[0], distance, MPFR_RNDN);
        mpfr_div_ui(addends[0], addends[0], 2, MPFR_RNDN);
    } else {
        mpfr_sub_d(addends[0], distance, setting / 2, MPFR_RNDN);
        mpfr_mul_d(addends[0], addends[0], setting, MPFR_RNDN);
    }
}

static const term_loss loss = {"huber_loss", "delta", formula, -4, 4, -4, 4, 2};

START_TEST(follows_its_formula) {
    expect_formula(&loss, FLOAT_TYPE, 1);
    expect_formula(&loss, FLOAT_TYPE, 0.1);
    expect_formula(&loss, FLOAT_TYPE, 50);
}
END_TEST

START_TEST(extremes_give_their_limits) {
    const known_term known[] = {{3, 3, 0, 0},
                                {3, 1, 2, 2},
                                {-HUGE_VAL, 1, HUGE_VAL, -2},
                                {HUGE_VAL, HUGE_VAL, NAN, NAN},
                                {NAN, 0, NAN, NAN},
                                {0, NAN, NAN, NAN}};
    expect_known(&loss, FLOAT_TYPE, 2, known, SB_COUNT(known));
}
END_TEST

START_TEST(matches_libnd4j) {
    double some[24];
    for (int i = 0; i < SB_COUNT(some); i++) {
        some[i] = i < 4 ? 0 : 0.5;
    }
    request asked = {"huber_loss",
                     {ARG("pred", case_multiples(FLOAT_TYPE, 1)),
                      ARG("target", case_multiples(FLOAT_TYPE, 0.1)), ARG("delta", 0.1),
                      ARG("weights", 0.5), ARG("reduction", "sum")}};
    expect_loss(asked, 13.44);
    asked = with_argument(
        asked, (argument)ARG("weights", tensor_of_doubles(FLOAT_TYPE, SHAPE(2, 3, 4), some)));
    expect_loss(with_argument(asked, (argument)ARG("reduction", "mean")), 1.3);
    expect_loss(with_argument(asked, (argument)ARG("reduction", "mean_nonzero")), 0.65);
}
END_TEST

START_TEST(a_bad_delta_is_flagged) {
    expect_bad_setting(&loss, 1, 0);
    expect_bad_setting(&loss, 1, HUGE_VAL);
}
END_TEST

TEST_SUITE(huber_loss) {
    add_float_test(tests, follows_its_formula);
    add_float_test(tests, extremes_give_their_limits);
    tcase_add_loop_test(tests, matches_libnd4j, SB_FLOAT32, SB_FLOAT64 + 1);
    tcase_add_test(tests, a_bad_delta_is_flagged);
}
