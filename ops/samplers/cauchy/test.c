#include "tests/oracle/inversions.h"

/* tan(pi (u - 1/2)) */
static void variate(mpfr_ptr u) {
    EXACT(pi);
    mpfr_const_pi(pi, MPFR_RNDN);
    mpfr_sub_d(u, u, 0.5, MPFR_RNDN);
    mpfr_mul(u, u, pi, MPFR_RNDN);
    mpfr_tan(u, u, MPFR_RNDN);
}

/* 1/2 + atan(z) / pi */
static void cdf(mpfr_ptr z) {
    EXACT(pi);
    mpfr_const_pi(pi, MPFR_RNDN);
    mpfr_atan(z, z, MPFR_RNDN);
    mpfr_div(z, z, pi, MPFR_RNDN);
    mpfr_add_d(z, z, 0.5, MPFR_RNDN);
}

START_TEST(draws_invert_the_law) {
    const inverted_law law = {"cauchy", variate, cdf, .relative = 6, .absolute = 2};
    expect_inverted_law(&law, FLOAT_TYPE);
}
END_TEST

TEST_SUITE(cauchy) {
    add_float_test(tests, draws_invert_the_law);
}
