#include "tests/oracle/terms.h"

static void formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    mpfr_exp(addends[0], p, MPFR_RNDN);
    mpfr_mul(addends[1], y, p, MPFR_RNDN);
    mpfr_neg(addends[1], addends[1], MPFR_RNDN);
    if (setting != 0) {
        set_stirling(addends + 2, y);
    }
}

static const term_loss loss = {"log_poisson_loss", "full", formula, -8, 8, 0, 30, 3};

START_TEST(follows_its_formula) {
    expect_formula(&loss, FLOAT_TYPE, 0);
    expect_formula(&loss, FLOAT_TYPE, 1);
}
END_TEST

START_TEST(extremes_give_their_limits) {
    const known_term known[] = {{0, 1, 1, 0},
                                {-HUGE_VAL, 0, 0, 0},
                                {-HUGE_VAL, 1, HUGE_VAL, -1},
                                {HUGE_VAL, 2, HUGE_VAL, HUGE_VAL},
                                {1024, 2, HUGE_VAL, HUGE_VAL},
                                {-1024, 1, 1024, -1},
                                {88, 0, exp(88), exp(88)},
                                {-100, 0, exp(-100), exp(-100)},
                                {HUGE_VAL, NAN, NAN, NAN},
                                {1, -HUGE_VAL, NAN, NAN},
                                {-1, HUGE_VAL, NAN, NAN},
                                {NAN, 0, NAN, NAN},
                                {0, NAN, NAN, NAN}};
    expect_known(&loss, FLOAT_TYPE, 1, known, SB_COUNT(known));
}
END_TEST

TEST_SUITE(log_poisson_loss) {
    add_float_test(tests, follows_its_formula);
    add_float_test(tests, extremes_give_their_limits);
}
