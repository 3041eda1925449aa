#include "tests/oracle/terms.h"

static void formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    mpfr_set(addends[0], p, MPFR_RNDN);
    mpfr_add_d(addends[1], p, setting, MPFR_RNDN);
    mpfr_log(addends[1], addends[1], MPFR_RNDN);
    mpfr_mul(addends[1], addends[1], y, MPFR_RNDN);
    mpfr_neg(addends[1], addends[1], MPFR_RNDN);
}

static void full_formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    formula(addends, p, y, setting);
    set_stirling(addends + 2, y);
}

static const term_loss loss = {"poisson_loss", "eps", formula, 0.01, 40, 0, 30, 3};

START_TEST(follows_its_formula) {
    term_loss full = loss;
    full.formula = full_formula;
    full.other = (argument)ARG("full", true);
    expect_formula(&loss, FLOAT_TYPE, 1e-8);
    expect_formula(&loss, FLOAT_TYPE, 0);
    expect_formula(&full, FLOAT_TYPE, 0.5);
}
END_TEST

START_TEST(extremes_give_their_limits) {
    const double tiny = smallest_value(FLOAT_TYPE), huge = largest_value(FLOAT_TYPE);
    const known_term known[] = {{1, 1, 1, 0},
                                {0, 0, 0, 1},
                                {0, 1, HUGE_VAL, -HUGE_VAL},
                                {tiny, 1, tiny - log(tiny), -HUGE_VAL},
                                {huge, 0, huge, 1},
                                {HUGE_VAL, 2, HUGE_VAL, 1}};
    expect_known(&loss, FLOAT_TYPE, 0, known, SB_COUNT(known));
}
END_TEST

START_TEST(a_bad_eps_is_flagged) {
    expect_bad_setting(&loss, 0.1, -1);
    expect_bad_setting(&loss, 0.1, HUGE_VAL);
}
END_TEST

START_TEST(a_negative_rate_spoils_all_but_the_backward_op) {
    const known_term known[] = {{-1, 0, NAN, 1},
                                {-1, 2, NAN, 3},
                                {2, HUGE_VAL, NAN, NAN},
                                {NAN, 0, NAN, NAN},
                                {1, NAN, NAN, NAN}};
    expect_spared_slopes(&loss, FLOAT_TYPE, 0, known, SB_COUNT(known));
}
END_TEST

TEST_SUITE(poisson_loss) {
    add_float_test(tests, follows_its_formula);
    add_float_test(tests, extremes_give_their_limits);
    add_float_test(tests, a_negative_rate_spoils_all_but_the_backward_op);
    tcase_add_test(tests, a_bad_eps_is_flagged);
}
