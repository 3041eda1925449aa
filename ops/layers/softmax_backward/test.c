#include "tests/oracle/layers.h"

static const int lengths[] = {LAYER_LENGTHS};

static void expect_gradient(sb_type type, int count, bool log, bool tangent) {
    const double *grad = seeded_values(type, 1, count), scale = 0.25;
    const tensor *x = tensor_of_doubles(type, SHAPE(count), seeded_values(type, 2, count));
    const tensor *result = RUN("softmax", {ARG("x", x), ARG("log", log)});
    const double *found =
        RESULTS("softmax_backward",
                {ARG("grad", tensor_of_doubles(type, SHAPE(count), grad)), ARG("result", result),
                 ARG("scale", scale), ARG("log", log), ARG("tangent", tangent)});
    double *p = download_doubles(result);
    for (int at = 0; log && at < count; at++) {
        p[at] = exp(p[at]);
    }
    const bool is_plain = log && !tangent;
    const double sum = exact_dot(grad, is_plain ? NULL : p, count);
    for (int at = 0; at < count; at++) {
        const double factor = scale * (log ? 1 : p[at]), share = is_plain ? p[at] : 1;
        const double sum_size = is_plain ? 4 * sqrt(count) + fabs(sum) : 4;
        expect_near(type, found[at], factor * (grad[at] - share * sum),
                    3 * epsilon_of(type) * factor * (fabs(grad[at]) + share * sum_size), "gradient",
                    at);
    }
}

START_TEST(is_accurate) {
    for (int i = 0; i < 4 * SB_COUNT(lengths); i++) {
        expect_gradient(FLOAT_TYPE, lengths[i / 4], i % 2, i / 2 % 2);
    }
}
END_TEST

/* Folding first meets the two large terms, which cancel. Another order would lose a small one. */
START_TEST(a_sum_is_folded_in_halves) {
    const double large = FLOAT_TYPE == SB_FLOAT64 ? 0x1p60 : 0x1p15,
                 small = FLOAT_TYPE == SB_FLOAT64 ? 1 : 0x1p-12;
    for (int64_t gap = 1; gap <= 1024; gap *= 2) {
        double *grad = new_doubles(4 * gap);
        memset(grad, 0, (size_t)(4 * gap) * sizeof *grad);
        grad[0] = large;
        grad[2 * gap] = -large;
        grad[gap] = grad[3 * gap] = small;
        const double *found = RESULTS(
            "softmax_backward", {ARG("grad", tensor_of_doubles(FLOAT_TYPE, SHAPE(4 * gap), grad)),
                                 ARG("result", filled(FLOAT_TYPE, (int)(4 * gap), 1))});
        expect_same(found[gap], -small, gap);
    }
}
END_TEST

TEST_SUITE(softmax_backward) {
    add_float_test(tests, is_accurate);
    add_float_test(tests, a_sum_is_folded_in_halves);
}
