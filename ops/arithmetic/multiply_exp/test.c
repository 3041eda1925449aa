#include "tests/oracle/chances.h"
#include "tests/oracle/exact.h"

enum { COUNT = 300 };

START_TEST(is_accurate) {
    const sb_type type = FLOAT_TYPE;
    const double *a = seeded_values(type, 1, COUNT), *x = seeded_values(type, 2, COUNT);
    const double *found = RESULTS(
        "multiply_exp", {ARG("a", tensor_of_doubles(type, SHAPE(COUNT), a)),
                         ARG("x", tensor_of_doubles(type, SHAPE(COUNT), x)), ARG("rate", -2)});
    for (int i = 0; i < COUNT; i++) {
        EXACT(y);
        mpfr_set_d(y, -2 * x[i], MPFR_RNDN);
        mpfr_exp(y, y, MPFR_RNDN);
        mpfr_mul_d(y, y, a[i], MPFR_RNDN);
        const double exact = mpfr_get_d(y, MPFR_RNDN);
        expect_near(type, found[i], exact, 3 * ulp_at(compute_type(type), exact), "product", i);
    }
}
END_TEST

START_TEST(has_its_limits) {
    const double *found =
        RESULTS("multiply_exp",
                {ARG("a", filled(FLOAT_TYPE, 1, 3)),
                 ARG("x", TENSOR(FLOAT_TYPE, SHAPE(4), -HUGE_VAL, HUGE_VAL, -HUGE_VAL, NAN)),
                 ARG("rate", TENSOR(FLOAT_TYPE, SHAPE(4), 1, 1, 0, 1))});
    const double limits[] = {0, HUGE_VAL, 3, NAN};
    for (int i = 0; i < SB_COUNT(limits); i++) {
        expect_same(found[i], limits[i], i);
    }
}
END_TEST

TEST_SUITE(multiply_exp) {
    add_float_test(tests, is_accurate);
    add_float_test(tests, has_its_limits);
}
