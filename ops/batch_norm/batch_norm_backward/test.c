#include "tests/oracle/layers.h"

static const int shapes[][2] = {CHANNEL_SHAPES};

static void expect_gradients(sb_type type, int samples, int area, bool frozen) {
    const int count = samples * area;
    const shape of = SHAPE(samples, CHANNELS, area);
    const double *grad = seeded_values(type, 1, CHANNELS * count),
                 *x = seeded_values(type, 2, CHANNELS * count);
    const double mean = 0.25, rstd = 0.5, scale = -3 * rstd, epsilon = epsilon_of(type);
    const outcome made = RUN_ALL(
        "batch_norm_backward",
        {ARG("grad", tensor_of_doubles(type, of, grad)), ARG("x", tensor_of_doubles(type, of, x)),
         ARG("mean", filled(type, CHANNELS, mean)), ARG("rstd", filled(type, CHANNELS, rstd)),
         ARG("weight", filled(type, CHANNELS, -3)), ARG("frozen", frozen)});
    for (int channel = 0; channel < CHANNELS; channel++) {
        const double *g = channel_of(grad, samples, area, channel),
                     *found = channel_of(download_doubles(made.outputs[0]), samples, area, channel);
        double *y = channel_of(x, samples, area, channel);
        for (int at = 0; at < count; at++) {
            y[at] = (y[at] - mean) * rstd;
        }
        const double of_weight = exact_dot(g, y, count), of_bias = exact_dot(g, NULL, count),
                     slack = 16 * epsilon * sqrt(count);
        expect_near(compute_type(type), download_doubles(made.outputs[1])[channel], of_weight,
                    slack, "weight", channel);
        expect_near(compute_type(type), download_doubles(made.outputs[2])[channel], of_bias, slack,
                    "bias", channel);
        for (int at = 0; at < count; at++) {
            const double moved = frozen ? 0 : (of_bias + y[at] * of_weight) / count;
            expect_near(type, found[at], scale * (g[at] - moved),
                        4 * epsilon * (fabs(g[at]) + 8 / sqrt(count)), "gradient", at);
        }
    }
}

START_TEST(is_accurate) {
    for (int i = 0; i < 2 * SB_COUNT(shapes); i++) {
        expect_gradients(FLOAT_TYPE, shapes[i / 2][0], shapes[i / 2][1], i % 2);
    }
}
END_TEST

TEST_SUITE(batch_norm_backward) {
    add_float_test(tests, is_accurate);
}
