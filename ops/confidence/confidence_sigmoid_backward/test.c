#include "tests/oracle/chances.h"
#include "tests/oracle/exact.h"

enum { COUNT = 400 };

/* The sigmoid's slope is 1 / (2 + 2 cosh logit). Each logit here is exact. */
START_TEST(is_accurate_in_both_tails) {
    const sb_type type = FLOAT_TYPE;
    const double *grad = seeded_values(type, 1, COUNT);
    double s[COUNT];
    for (int i = 0; i < COUNT; i++) {
        s[i] = round_to(type, i / 8.0);
    }
    const double *found = RESULTS("confidence_sigmoid_backward",
                                  {ARG("grad", tensor_of_doubles(type, SHAPE(COUNT), grad)),
                                   ARG("s", tensor_of_doubles(type, SHAPE(COUNT), s)),
                                   ARG("scale", 2), ARG("bias", -50)});
    for (int i = 0; i < COUNT; i++) {
        EXACT(y);
        mpfr_set_d(y, 2 * s[i] - 50, MPFR_RNDN);
        mpfr_cosh(y, y, MPFR_RNDN);
        mpfr_add_ui(y, y, 1, MPFR_RNDN);
        mpfr_d_div(y, grad[i] / 2, y, MPFR_RNDN);
        const double exact = mpfr_get_d(y, MPFR_RNDN);
        expect_near(type, found[i], exact, 8 * ulp_at(compute_type(type), exact), "slope", i);
    }
}
END_TEST

/* The infinity meets a slope of 0. The NaN has the bits of a bad value. */
START_TEST(a_gradient_that_is_not_finite_is_no_bad_value) {
    const tensor *grad =
        tensor_of_elements(SB_FLOAT32, SHAPE(2), (uint32_t[]){0x7F800000, 0x7FFFFFFF});
    const tensor *found = RUN("confidence_sigmoid_backward",
                              {ARG("grad", grad), ARG("s", TENSOR(SB_FLOAT32, SHAPE(2), 1000, 1)),
                               ARG("scale", 1), ARG("bias", 0)});
    assert_same_bits(
        found, tensor_of_elements(SB_FLOAT32, SHAPE(2), (uint32_t[]){0x7FFFFFFF, 0x7FFFFFFF}));
}
END_TEST

TEST_SUITE(confidence_sigmoid_backward) {
    add_float_test(tests, is_accurate_in_both_tails);
    tcase_add_test(tests, a_gradient_that_is_not_finite_is_no_bad_value);
}
