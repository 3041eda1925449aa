#include "tests/oracle/layers.h"

static const int lengths[] = {LAYER_LENGTHS};

static void expect_gradient(sb_type type, int count, bool rms) {
    const double *x = seeded_values(type, 1, count), *weight = seeded_values(type, 2, count),
                 *grad = seeded_values(type, 3, count);
    double *y = new_doubles(count), *h = new_doubles(count);
    const row_moments saved = exact_norm(x, count, 0.25, rms, y);
    const double *found =
        RESULTS("layer_norm_backward",
                {ARG("grad", tensor_of_doubles(type, SHAPE(count), grad)),
                 ARG("x", tensor_of_doubles(type, SHAPE(count), x)),
                 ARG("mean", TENSOR(SB_FLOAT64, RANK_0, saved.mean)),
                 ARG("rstd", TENSOR(SB_FLOAT64, RANK_0, saved.rstd)),
                 ARG("weight", tensor_of_doubles(type, SHAPE(count), weight)), ARG("rms", rms)});
    for (int at = 0; at < count; at++) {
        h[at] = grad[at] * weight[at];
    }
    const double shift = rms ? 0 : exact_dot(h, NULL, count) / count,
                 slope = exact_dot(h, y, count) / count;
    for (int at = 0; at < count; at++) {
        const double size = fabs(h[at]) + fabs(shift) + fabs(slope) + 1;
        expect_near(type, found[at], saved.rstd * (h[at] - shift - y[at] * slope),
                    4 * epsilon_of(type) * saved.rstd * size, "gradient", at);
    }
}

START_TEST(is_accurate) {
    for (int i = 0; i < 2 * SB_COUNT(lengths); i++) {
        expect_gradient(FLOAT_TYPE, lengths[i / 2], i % 2);
    }
}
END_TEST

TEST_SUITE(layer_norm_backward) {
    add_float_test(tests, is_accurate);
}
