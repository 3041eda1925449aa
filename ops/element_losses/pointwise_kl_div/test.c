#include "tests/oracle/terms.h"

static void formula(mpfr_t *addends, mpfr_srcptr p, mpfr_srcptr y, double setting) {
    EXACT(chance);
    EXACT(log_chance);
    (setting != 0 ? mpfr_exp : mpfr_set)(chance, y, MPFR_RNDN);
    (setting != 0 ? mpfr_set : mpfr_log)(log_chance, y, MPFR_RNDN);
    /* The last two cancel. They show that the slope by y is a sum with a term of that size. */
    mpfr_mul(addends[0], chance, log_chance, MPFR_RNDN);
    mpfr_mul(addends[1], chance, p, MPFR_RNDN);
    mpfr_neg(addends[1], addends[1], MPFR_RNDN);
    mpfr_set(addends[2], chance, MPFR_RNDN);
    mpfr_neg(addends[3], chance, MPFR_RNDN);
}

static const term_loss of_chances = {
    "pointwise_kl_div", "log_target", formula, -20, 0, 0x1p-8, 2, 3};
static const term_loss of_logs = {"pointwise_kl_div", "log_target", formula, -20, 0, -9, 1, 3};

START_TEST(follows_its_formula) {
    expect_formula(&of_chances, FLOAT_TYPE, 0);
    expect_formula(&of_logs, FLOAT_TYPE, 1);
}
END_TEST

START_TEST(extremes_give_their_limits) {
    const double tiny = smallest_value(FLOAT_TYPE);
    const known_term chances[] = {{0, 1, 0, -1},
                                  {-3, 0, 0, 0},
                                  {-HUGE_VAL, 0, 0, 0},
                                  {-HUGE_VAL, 0.5, HUGE_VAL, -0.5},
                                  {0, tiny, tiny * log(tiny), -tiny}};
    const known_term logs[] = {{-2, -2, 0, -exp(-2)},
                               {-3, -HUGE_VAL, 0, 0},
                               {-HUGE_VAL, -HUGE_VAL, 0, 0},
                               {-HUGE_VAL, 0, HUGE_VAL, -1},
                               {-85, -84, exp(-84), -exp(-84)}};
    expect_known(&of_chances, FLOAT_TYPE, 0, chances, SB_COUNT(chances));
    expect_known(&of_logs, FLOAT_TYPE, 1, logs, SB_COUNT(logs));
}
END_TEST

START_TEST(a_bad_input_spoils_all_but_the_backward_op) {
    const known_term chances[] = {{0, -1, NAN, 1},
                                  {0, HUGE_VAL, NAN, -HUGE_VAL},
                                  {NAN, 0, NAN, 0},
                                  {NAN, 1, NAN, -1},
                                  {0, NAN, NAN, NAN}};
    const known_term logs[] = {
        {0, HUGE_VAL, NAN, -HUGE_VAL}, {NAN, -HUGE_VAL, NAN, 0}, {0, NAN, NAN, NAN}};
    expect_spared_slopes(&of_chances, FLOAT_TYPE, 0, chances, SB_COUNT(chances));
    expect_spared_slopes(&of_logs, FLOAT_TYPE, 1, logs, SB_COUNT(logs));
}
END_TEST

TEST_SUITE(pointwise_kl_div) {
    add_float_test(tests, follows_its_formula);
    add_float_test(tests, extremes_give_their_limits);
    add_float_test(tests, a_bad_input_spoils_all_but_the_backward_op);
}
