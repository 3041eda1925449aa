#include "tests/oracle/inversions.h"

/* -ln(-ln u) */
static void variate(mpfr_ptr u) {
    for (int twice = 0; twice < 2; twice++) {
        mpfr_log(u, u, MPFR_RNDN);
        mpfr_neg(u, u, MPFR_RNDN);
    }
}

/* e^-(e^-z) */
static void cdf(mpfr_ptr z) {
    exact_decay(z, z, MPFR_RNDN);
    exact_decay(z, z, MPFR_RNDN);
}

START_TEST(draws_invert_the_law) {
    const inverted_law law = {"gumbel", variate, cdf, .relative = 1.5, .absolute = 2.5};
    expect_inverted_law(&law, FLOAT_TYPE);
}
END_TEST

TEST_SUITE(gumbel) {
    add_float_test(tests, draws_invert_the_law);
}
