#include "tests/oracle/chances.h"

enum { COUNT = 1 << 10 };

static bool is_b(double result) {
    return result == 2;
}

START_TEST(b_comes_with_probability_p) {
    const request asked = {
        "merge", {ARG("a", filled(FLOAT_TYPE, 1, 1)), ARG("b", filled(FLOAT_TYPE, 1, 2))}};
    expect_chance(asked, FLOAT_TYPE, is_b);
}
END_TEST

/* A special value passes unchanged where it is taken, and leaves no trace where it is not. */
START_TEST(each_result_is_one_of_its_inputs) {
    const sb_type type = FLOAT_TYPE;
    const double special[] = {NAN, HUGE_VAL, -HUGE_VAL, -0.0, smallest_value(type)};
    double *a = seeded_values(type, 1, COUNT), *b = seeded_values(type, 2, COUNT);
    for (int i = 0; i < COUNT / 2; i++) {
        (i % 2 ? a : b)[i] = special[i % SB_COUNT(special)];
    }
    const tensor *found = RUN("merge",
                              {ARG("a", tensor_of_doubles(type, SHAPE(COUNT), a)),
                               ARG("b", tensor_of_doubles(type, SHAPE(COUNT), b)), ARG("p", 0.4)},
                              .key = CHANCE_KEY);
    const double *values = download_doubles(found);
    for (uint64_t i = 0; i < COUNT; i++) {
        expect_same(values[i], first_bits("merge", type, i) < 0.4 ? b[i] : a[i], (int64_t)i);
    }
}
END_TEST

TEST_SUITE(merge) {
    add_float_test(tests, b_comes_with_probability_p);
    add_float_test(tests, each_result_is_one_of_its_inputs);
}
