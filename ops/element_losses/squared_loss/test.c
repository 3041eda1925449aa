#include "tests/oracle/terms.h"

static void formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    (void)setting;
    mpfr_sub(addends[0], p, y, MPFR_RNDN);
    mpfr_sqr(addends[0], addends[0], MPFR_RNDN);
}

static const term_loss loss = {"squared_loss", NULL, formula, -4, 4, -4, 4, 2};

START_TEST(follows_its_formula) {
    expect_formula(&loss, FLOAT_TYPE, 0);
}
END_TEST

START_TEST(extremes_give_their_limits) {
    /* The second square is too large for float16, in which it is never held. */
    const known_term known[] = {{3, 3, 0, 0},
                                {1024, 0, 1 << 20, 2048},
                                {-HUGE_VAL, 1, HUGE_VAL, -HUGE_VAL},
                                {HUGE_VAL, HUGE_VAL, NAN, NAN},
                                {NAN, 0, NAN, NAN},
                                {0, NAN, NAN, NAN}};
    expect_known(&loss, FLOAT_TYPE, 0, known, SB_COUNT(known));
}
END_TEST

START_TEST(matches_libnd4j) {
    expect_loss((request){"squared_loss",
                          {ARG("pred", case_multiples(FLOAT_TYPE, 0.5)),
                           ARG("target", case_multiples(FLOAT_TYPE, 1)), ARG("weights", 0.5),
                           ARG("reduction", "sum")}},
                612.5);
    expect_loss((request){"squared_loss",
                          {ARG("pred", case_multiples(FLOAT_TYPE, 0.5)),
                           ARG("target", case_multiples(FLOAT_TYPE, 1)), ARG("weights", 0.5)}},
                51.041667);
}
END_TEST

TEST_SUITE(squared_loss) {
    add_float_test(tests, follows_its_formula);
    add_float_test(tests, extremes_give_their_limits);
    tcase_add_loop_test(tests, matches_libnd4j, SB_FLOAT32, SB_FLOAT64 + 1);
}
