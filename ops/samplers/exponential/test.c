#include "tests/oracle/inversions.h"

/* -ln u */
static void variate(mpfr_ptr u) {
    mpfr_log(u, u, MPFR_RNDN);
    mpfr_neg(u, u, MPFR_RNDN);
}

/* 1 - e^-z */
static void cdf(mpfr_ptr z) {
    exact_decay(z, z, MPFR_RNDN);
    mpfr_ui_sub(z, 1, z, MPFR_RNDN);
}

START_TEST(draws_invert_the_law) {
    const inverted_law law = {"exponential", variate, cdf, .relative = 3, .by_rate = true};
    expect_inverted_law(&law, FLOAT_TYPE);
}
END_TEST

TEST_SUITE(exponential) {
    add_float_test(tests, draws_invert_the_law);
}
