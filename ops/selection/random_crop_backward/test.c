#include "tests/oracle/chances.h"

/* A crop of the positions says where each element of the window came from. */
START_TEST(puts_the_window_back_among_zeros) {
    enum { COUNT = 3 * 9 * 11, KEPT = 3 * 4 * 6 };
    const int64_t whole[] = {3, 9, 11}, window[] = {4, 6};
    const double *grad = seeded_values(FLOAT_TYPE, 1, KEPT);
    double positions[COUNT];
    for (int i = 0; i < COUNT; i++) {
        positions[i] = i;
    }
    for (uint64_t seed = 0; seed < 4; seed++) {
        const double *taken =
            RESULTS("random_crop",
                    {ARG("x", tensor_of_doubles(SB_INT32, SHAPE(3, 9, 11), positions)),
                     ARG("size", sb_sizes_value(window, 2))},
                    .key = KEY(seed));
        double expected[COUNT] = {0};
        for (int i = 0; i < KEPT; i++) {
            expected[(int)taken[i]] = grad[i];
        }
        assert_same_bits(RUN("random_crop_backward",
                             {ARG("grad", tensor_of_doubles(FLOAT_TYPE, SHAPE(3, 4, 6), grad)),
                              ARG("size", sb_sizes_value(whole, 3))},
                             .key = KEY(seed)),
                         tensor_of_doubles(FLOAT_TYPE, SHAPE(3, 9, 11), expected));
    }
}
END_TEST

TEST_SUITE(random_crop_backward) {
    add_float_test(tests, puts_the_window_back_among_zeros);
}
