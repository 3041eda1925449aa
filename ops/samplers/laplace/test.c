#include "tests/oracle/inversions.h"

/* ln(2u), or above the median -ln(2 - 2u) */
static void variate(mpfr_ptr u) {
    const bool above = mpfr_cmp_d(u, 0.5) > 0;
    if (above) {
        mpfr_ui_sub(u, 1, u, MPFR_RNDN);
    }
    mpfr_mul_ui(u, u, 2, MPFR_RNDN);
    mpfr_log(u, u, MPFR_RNDN);
    mpfr_setsign(u, u, !above, MPFR_RNDN);
}

/* e^z / 2, or above the median 1 - e^-z / 2 */
static void cdf(mpfr_ptr z) {
    const bool above = mpfr_cmp_d(z, 0) > 0;
    mpfr_abs(z, z, MPFR_RNDN);
    exact_decay(z, z, MPFR_RNDN);
    mpfr_div_ui(z, z, 2, MPFR_RNDN);
    if (above) {
        mpfr_ui_sub(z, 1, z, MPFR_RNDN);
    }
}

START_TEST(draws_invert_the_law) {
    const inverted_law law = {"laplace", variate, cdf, .relative = 1.5, .absolute = 1};
    expect_inverted_law(&law, FLOAT_TYPE);
}
END_TEST

TEST_SUITE(laplace) {
    add_float_test(tests, draws_invert_the_law);
}
