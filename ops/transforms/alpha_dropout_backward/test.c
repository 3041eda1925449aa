#include "tests/oracle/chances.h"

enum { COUNT = 1 << 9 };

/* The factor is that of Klambauer et al. (2017), from SELU's two constants. */
START_TEST(is_the_slope_of_alpha_dropout) {
    const double p = 0.3, limit = -1.0507009873554804934 * 1.6732632423543772848;
    const double factor = 1 / sqrt((1 - p) + limit * limit * p * (1 - p));
    const double *grad = seeded_values(FLOAT_TYPE, 1, COUNT);
    const double *found =
        RESULTS("alpha_dropout_backward",
                {ARG("grad", tensor_of_doubles(FLOAT_TYPE, SHAPE(COUNT), grad)), ARG("p", p)},
                .key = CHANCE_KEY);
    for (int i = 0; i < COUNT; i++) {
        const bool dropped = first_bits("alpha_dropout", FLOAT_TYPE, (uint64_t)i) < p;
        const double exact = dropped ? 0 : grad[i] * factor;
        expect_near(FLOAT_TYPE, found[i], exact, 4 * epsilon_of(FLOAT_TYPE) * fabs(exact), "slope",
                    i);
    }
}
END_TEST

TEST_SUITE(alpha_dropout_backward) {
    add_float_test(tests, is_the_slope_of_alpha_dropout);
}
