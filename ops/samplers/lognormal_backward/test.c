#include "tests/oracle/chances.h"

enum { COUNT = 1 << 9 };

/* A draw is e^(std z), whose derivative for std is itself times its logarithm over std. */
START_TEST(is_the_slope_of_lognormal) {
    const sb_type type = (sb_type)_i;
    const double *grad = seeded_values(type, 1, COUNT);
    const tensor *draws = RUN("lognormal", {ARG("std", 0.5)}, .dtype = DTYPE(type),
                              .shape = SHAPE(COUNT), .key = KEY(3));
    const double *x = download_doubles(draws);
    const double *found = RESULTS(
        "lognormal_backward",
        {ARG("grad", tensor_of_doubles(type, SHAPE(COUNT), grad)), ARG("x", draws)}, .key = KEY(3));
    for (int i = 0; i < COUNT; i++) {
        const double z = log(x[i]) / 0.5, size = fabs(grad[i]) * x[i];
        expect_near(type, found[i], grad[i] * x[i] * z, 6 * epsilon_of(type) * size * (1 + fabs(z)),
                    "slope", i);
    }
}
END_TEST

TEST_SUITE(lognormal_backward) {
    tcase_add_loop_test(tests, is_the_slope_of_lognormal, SB_FLOAT32, SB_FLOAT64 + 1);
}
