#include "tests/oracle/chances.h"
#include "tests/oracle/exact.h"

enum { COUNT = 300 };

START_TEST(is_accurate) {
    const sb_type type = FLOAT_TYPE;
    const char *names[] = {"a", "b", "c", "divisor", "addend"};
    const double *values[SB_COUNT(names)];
    request asked = {"multiply_add"};
    for (int i = 0; i < SB_COUNT(names); i++) {
        values[i] = seeded_values(type, (uint64_t)i, COUNT);
        asked.args[i] = (argument)ARG(names[i], tensor_of_doubles(type, SHAPE(COUNT), values[i]));
    }
    const double *found = download_doubles(run_clean(&asked));
    for (int i = 0; i < COUNT; i++) {
        EXACT(x);
        mpfr_set_d(x, values[0][i], MPFR_RNDN);
        mpfr_mul_d(x, x, values[1][i], MPFR_RNDN);
        mpfr_mul_d(x, x, values[2][i], MPFR_RNDN);
        mpfr_div_d(x, x, values[3][i], MPFR_RNDN);
        const double product = fabs(mpfr_get_d(x, MPFR_RNDN));
        mpfr_add_d(x, x, values[4][i], MPFR_RNDN);
        const double exact = mpfr_get_d(x, MPFR_RNDN);
        expect_near(type, found[i], exact, epsilon_of(type) * (2 * product + fabs(exact)), "sum",
                    i);
    }
}
END_TEST

/* A gradient that overflowed must reach the optimiser, which may skip the step. */
START_TEST(alone_a_passes_unchanged_and_unflagged) {
    const double a[] = {-0.0, NAN, -HUGE_VAL, smallest_value(FLOAT_TYPE), 3};
    const double *found =
        RESULTS("multiply_add", {ARG("a", tensor_of_doubles(FLOAT_TYPE, SHAPE(SB_COUNT(a)), a))});
    for (int i = 0; i < SB_COUNT(a); i++) {
        expect_same(found[i], a[i], i);
    }
}
END_TEST

TEST_SUITE(multiply_add) {
    add_float_test(tests, is_accurate);
    add_float_test(tests, alone_a_passes_unchanged_and_unflagged);
}
