#include "tests/oracle/chances.h"

START_TEST(undoes_shuffle) {
    const shape of = SHAPE(5, 300, 7);
    const tensor *x = tensor_of_doubles(FLOAT_TYPE, of, seeded_values(FLOAT_TYPE, 1, 5 * 300 * 7));
    for (int axis = 0; axis < 3; axis++) {
        const tensor *shuffled = RUN("shuffle", {ARG("x", x), ARG("axis", axis)}, .key = KEY(4));
        assert_same_bits(
            RUN("shuffle_backward", {ARG("grad", shuffled), ARG("axis", axis)}, .key = KEY(4)), x);
    }
}
END_TEST

TEST_SUITE(shuffle_backward) {
    add_float_test(tests, undoes_shuffle);
}
