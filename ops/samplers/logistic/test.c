#include "tests/oracle/inversions.h"

/* -ln(1 / u - 1) */
static void variate(mpfr_ptr u) {
    mpfr_ui_div(u, 1, u, MPFR_RNDN);
    mpfr_sub_ui(u, u, 1, MPFR_RNDN);
    mpfr_log(u, u, MPFR_RNDN);
    mpfr_neg(u, u, MPFR_RNDN);
}

/* 1 / (1 + e^-z) */
static void cdf(mpfr_ptr z) {
    exact_decay(z, z, MPFR_RNDN);
    mpfr_add_ui(z, z, 1, MPFR_RNDN);
    mpfr_ui_div(z, 1, z, MPFR_RNDN);
}

START_TEST(draws_invert_the_law) {
    const inverted_law law = {"logistic", variate, cdf, .relative = 1.5, .absolute = 2.5};
    expect_inverted_law(&law, FLOAT_TYPE);
}
END_TEST

TEST_SUITE(logistic) {
    add_float_test(tests, draws_invert_the_law);
}
