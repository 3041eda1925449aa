#include "tests/oracle/layers.h"

static const int lengths[] = {LAYER_LENGTHS};
#define EPS 0x1p-17

static void expect_norm(sb_type type, int count, double offset, bool rms) {
    const double *weight = seeded_values(type, 2, count), *bias = seeded_values(type, 3, count);
    double *x = seeded_values(type, 1, count), *y = new_doubles(count);
    for (int at = 0; at < count; at++) {
        x[at] = round_to(type, x[at] + offset);
    }
    const outcome made = RUN_ALL("layer_norm",
                                 {ARG("x", tensor_of_doubles(type, SHAPE(count), x)),
                                  ARG("weight", tensor_of_doubles(type, SHAPE(count), weight)),
                                  ARG("bias", tensor_of_doubles(type, SHAPE(count), bias)),
                                  ARG("eps", EPS), ARG("rms", rms)},
                                 .saves = true);
    const row_moments exact = exact_norm(x, count, EPS, rms, y);
    const double *found = download_doubles(made.outputs[0]), epsilon = epsilon_of(type);
    for (int at = 0; at < count; at++) {
        const double result = fma(y[at], weight[at], bias[at]);
        expect_near(type, found[at], result,
                    epsilon * (fabs(weight[at]) * (1 + 3 * fabs(y[at])) + fabs(result)), "result",
                    at);
    }
    expect_near(compute_type(type), download_doubles(made.outputs[1])[0], exact.mean,
                epsilon * (2 + offset), "mean", 0);
    expect_near(compute_type(type), download_doubles(made.outputs[2])[0], exact.rstd,
                2 * epsilon * exact.rstd, "rstd", 0);
}

/* A mean far from 0 costs no digits. */
START_TEST(is_accurate) {
    for (int i = 0; i < 4 * SB_COUNT(lengths); i++) {
        expect_norm(FLOAT_TYPE, lengths[i / 4], i % 2 ? 300 : 0, i / 2 % 2);
    }
}
END_TEST

START_TEST(a_constant_row_gives_zeros) {
    for (int i = 0; i < SB_COUNT(lengths); i++) {
        const double *found =
            RESULTS("layer_norm", {ARG("x", filled(FLOAT_TYPE, lengths[i], 1000.1))});
        expect_within(found, lengths[i], 0, 0);
    }
}
END_TEST

START_TEST(a_nan_or_an_infinity_spoils_its_row_alone) {
    const tensor *x = TENSOR(FLOAT_TYPE, SHAPE(3, 2), 1, NAN, HUGE_VAL, 1, 1, 3);
    const double expected[] = {NAN, NAN, NAN, NAN, -1, 1};
    const double *found = RESULTS("layer_norm", {ARG("x", x), ARG("eps", 0.0)});
    for (int at = 0; at < SB_COUNT(expected); at++) {
        expect_same(found[at], expected[at], at);
    }
}
END_TEST

TEST_SUITE(layer_norm) {
    add_float_test(tests, is_accurate);
    add_float_test(tests, a_constant_row_gives_zeros);
    add_float_test(tests, a_nan_or_an_infinity_spoils_its_row_alone);
}
