#include "tests/oracle/terms.h"

static void formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    (void)setting;
    mpfr_sub(addends[0], p, y, MPFR_RNDN);
    mpfr_abs(addends[0], addends[0], MPFR_RNDN);
}

static const term_loss loss = {"absolute_loss", NULL, formula, -4, 4, -4, 4, 1};

START_TEST(follows_its_formula) {
    expect_formula(&loss, FLOAT_TYPE, 0);
}
END_TEST

START_TEST(extremes_give_their_limits) {
    const known_term known[] = {{3, 3, 0, 0},
                                {-0.0, 0, 0, 0},
                                {HUGE_VAL, 1, HUGE_VAL, 1},
                                {1, HUGE_VAL, HUGE_VAL, -1},
                                {HUGE_VAL, HUGE_VAL, NAN, NAN},
                                {NAN, 0, NAN, NAN},
                                {0, NAN, NAN, NAN}};
    expect_known(&loss, FLOAT_TYPE, 0, known, SB_COUNT(known));
}
END_TEST

TEST_SUITE(absolute_loss) {
    add_float_test(tests, follows_its_formula);
    add_float_test(tests, extremes_give_their_limits);
}
