#include "tests/oracle/chances.h"

enum { COUNT = 1 << 9 };

START_TEST(the_gradient_goes_to_the_input_that_merge_took) {
    const double *grad = seeded_values(FLOAT_TYPE, 1, COUNT);
    for (int wants_b = 0; wants_b < 2; wants_b++) {
        const double *found =
            RESULTS("merge_backward",
                    {ARG("grad", tensor_of_doubles(FLOAT_TYPE, SHAPE(COUNT), grad)), ARG("p", 0.4),
                     ARG("wrt", wants_b ? "b" : "a")},
                    .key = CHANCE_KEY);
        for (int i = 0; i < COUNT; i++) {
            const bool took_b = first_bits("merge", FLOAT_TYPE, (uint64_t)i) < 0.4;
            expect_same(found[i], took_b == wants_b ? grad[i] : 0, i);
        }
    }
}
END_TEST

TEST_SUITE(merge_backward) {
    add_float_test(tests, the_gradient_goes_to_the_input_that_merge_took);
}
