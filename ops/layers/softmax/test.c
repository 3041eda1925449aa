#include "tests/oracle/layers.h"

static const int lengths[] = {LAYER_LENGTHS};

static const double *softmax_of(sb_type type, const double *x, int count, bool log) {
    return RESULTS("softmax",
                   {ARG("x", tensor_of_doubles(type, SHAPE(count), x)), ARG("log", log)});
}

/* Rounding a gap of up to 8 moves its odds by 2 epsilon. */
START_TEST(is_accurate) {
    for (int i = 0; i < 2 * SB_COUNT(lengths); i++) {
        const int count = lengths[i / 2];
        const bool log = i % 2;
        const double *x = seeded_values(FLOAT_TYPE, (uint64_t)i, count),
                     *found = softmax_of(FLOAT_TYPE, x, count, log);
        double *exact = new_doubles(count);
        exact_softmax(x, count, log, exact);
        for (int at = 0; at < count; at++) {
            const double slack =
                epsilon_of(FLOAT_TYPE) * (log ? 1 + 2 * fabs(exact[at]) : 5 * exact[at]);
            expect_near(FLOAT_TYPE, found[at], exact[at], slack, "result", at);
        }
    }
}
END_TEST

START_TEST(a_confident_row_keeps_its_small_numbers) {
    const double far = FLOAT_TYPE == SB_FLOAT64 ? -730 : -96, x[] = {0, -9, far};
    double exact[SB_COUNT(x)];
    exact_softmax(x, SB_COUNT(x), true, exact);
    expect_near(FLOAT_TYPE, softmax_of(FLOAT_TYPE, x, SB_COUNT(x), true)[0], exact[0],
                3 * epsilon_of(FLOAT_TYPE) * -exact[0], "the peak's logarithm", 0);
    exact_softmax(x, SB_COUNT(x), false, exact);
    expect_near(FLOAT_TYPE, softmax_of(FLOAT_TYPE, x, SB_COUNT(x), false)[2], exact[2],
                smallest_value(compute_type(FLOAT_TYPE)), "a subnormal", 2);
}
END_TEST

/* Their sum is the largest that a tile can have. */
START_TEST(equal_logits_share_evenly) {
    enum { COUNT = 8192 };
    const double *found = RESULTS("softmax", {ARG("x", filled(FLOAT_TYPE, COUNT, 3))});
    expect_within(found, COUNT, 1.0 / COUNT, 1.0 / COUNT);
}
END_TEST

START_TEST(masked_columns_and_the_order_change_no_bit) {
    enum { LIVE = 60 };
    const double *live = seeded_values(FLOAT_TYPE, 1, LIVE);
    for (int i = 2 * 2; i < 2 * SB_COUNT(lengths); i++) {
        const int count = lengths[i / 2], gap = count / LIVE;
        const double *expected = softmax_of(FLOAT_TYPE, live, LIVE, i % 2);
        double *padded = new_doubles(count);
        for (int at = 0; at < count; at++) {
            padded[at] = at % 2 ? -HUGE_VAL : -largest_value(FLOAT_TYPE);
        }
        for (int at = 0; at < LIVE; at++) {
            padded[count - 1 - at * gap] = live[at];
        }
        const double *found = softmax_of(FLOAT_TYPE, padded, count, i % 2);
        for (int at = 0; at < LIVE; at++) {
            expect_same(found[count - 1 - at * gap], expected[at], at);
        }
    }
}
END_TEST

START_TEST(scale_and_mask_make_the_logits) {
    const tensor *x = TENSOR(FLOAT_TYPE, SHAPE(2, 3), 2, 4, 6, -2, 0, 8);
    const tensor *mask = TENSOR(SB_FLOAT32, SHAPE(3), 0, -HUGE_VAL, 1);
    const tensor *logits = TENSOR(FLOAT_TYPE, SHAPE(2, 3), 1, -HUGE_VAL, 4, -1, -HUGE_VAL, 5);
    assert_same_bits(RUN("softmax", {ARG("x", x), ARG("mask", mask), ARG("scale", 0.5)}),
                     RUN("softmax", {ARG("x", logits)}));
}
END_TEST

START_TEST(a_row_without_a_finite_peak_is_nan_unless_safe) {
    const tensor *x =
        TENSOR(FLOAT_TYPE, SHAPE(4, 2), 1, NAN, HUGE_VAL, 1, -HUGE_VAL, -HUGE_VAL, 1, -HUGE_VAL);
    for (int i = 0; i < 4; i++) {
        const bool log = i % 2, safe = i / 2;
        const double none = log ? -HUGE_VAL : 0, masked = safe ? none : (double)NAN;
        const double expected[] = {NAN, NAN, NAN, NAN, masked, masked, !log, none};
        const double *found = RESULTS("softmax", {ARG("x", x), ARG("log", log), ARG("safe", safe)});
        for (int at = 0; at < SB_COUNT(expected); at++) {
            expect_same(found[at], expected[at], at);
        }
    }
}
END_TEST

TEST_SUITE(softmax) {
    add_float_test(tests, is_accurate);
    add_float_test(tests, a_confident_row_keeps_its_small_numbers);
    add_float_test(tests, equal_logits_share_evenly);
    add_float_test(tests, masked_columns_and_the_order_change_no_bit);
    add_float_test(tests, scale_and_mask_make_the_logits);
    add_float_test(tests, a_row_without_a_finite_peak_is_nan_unless_safe);
}
