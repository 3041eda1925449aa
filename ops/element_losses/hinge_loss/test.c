#include "tests/oracle/terms.h"

static void formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    (void)setting;
    mpfr_mul_ui(addends[0], y, 2, MPFR_RNDN);
    mpfr_ui_sub(addends[0], 1, addends[0], MPFR_RNDN);
    mpfr_mul(addends[0], addends[0], p, MPFR_RNDN);
    mpfr_set_ui(addends[1], 1, MPFR_RNDN);
    if (mpfr_cmp_si(addends[0], -1) < 0) {
        mpfr_set_zero(addends[0], 1);
        mpfr_set_zero(addends[1], 1);
    }
}

static const term_loss loss = {"hinge_loss", NULL, formula, -3, 3, 0, 1, 2};

START_TEST(follows_its_formula) {
    expect_formula(&loss, FLOAT_TYPE, 0);
}
END_TEST

START_TEST(extremes_give_their_limits) {
    const known_term known[] = {{1, 1, 0, 0},        {-1, 0, 0, 0},
                                {0, 1, 1, -1},       {-0.5, -1, 0.5, 1},
                                {0.5, -1, 1.5, 1},   {1, HUGE_VAL, NAN, NAN},
                                {HUGE_VAL, 1, 0, 0}, {HUGE_VAL, 0, HUGE_VAL, 1},
                                {NAN, 0, NAN, NAN},  {0, NAN, NAN, NAN}};
    expect_known(&loss, FLOAT_TYPE, 0, known, SB_COUNT(known));
}
END_TEST

START_TEST(matches_libnd4j) {
    expect_loss((request){"hinge_loss",
                          {ARG("pred", case_multiples(FLOAT_TYPE, 1)),
                           ARG("target", case_labels(FLOAT_TYPE)), ARG("weights", 0.5)}},
                6.9166667);
}
END_TEST

TEST_SUITE(hinge_loss) {
    add_float_test(tests, follows_its_formula);
    add_float_test(tests, extremes_give_their_limits);
    tcase_add_loop_test(tests, matches_libnd4j, SB_FLOAT32, SB_FLOAT64 + 1);
}
