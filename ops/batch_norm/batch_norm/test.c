#include "tests/oracle/layers.h"

static const int shapes[][2] = {CHANNEL_SHAPES};
#define EPS 0x1p-17

/* The samples drift apart, so that the pieces have different means. */
static void expect_norm(sb_type type, int samples, int area, double offset) {
    const int count = samples * area;
    const double epsilon = epsilon_of(type);
    double *x = seeded_values(type, 1, CHANNELS * count), *y = new_doubles(count);
    for (int at = 0; at < CHANNELS * count; at++) {
        x[at] = round_to(type, x[at] + offset + 4.0 * at / (CHANNELS * count));
    }
    const outcome made =
        RUN_ALL("batch_norm", {ARG("x", tensor_of_doubles(type, SHAPE(samples, CHANNELS, area), x)),
                               ARG("running_mean", filled(type, CHANNELS, 2)),
                               ARG("running_var", filled(type, CHANNELS, 4)),
                               ARG("weight", filled(type, CHANNELS, -3)),
                               ARG("bias", filled(type, CHANNELS, 0.5)), ARG("update", true),
                               ARG("momentum", 0.25), ARG("eps", EPS)});
    const double *running = download_doubles(made.outputs[3]);
    for (int channel = 0; channel < CHANNELS; channel++) {
        const row_moments exact =
            exact_norm(channel_of(x, samples, area, channel), count, EPS, false, y);
        const double *found = channel_of(download_doubles(made.outputs[0]), samples, area, channel);
        for (int at = 0; at < count; at++) {
            expect_near(type, found[at], fma(y[at], -3, 0.5), 3 * epsilon * (1 + 3 * fabs(y[at])),
                        "result", at);
        }
        const sb_type wide = compute_type(type);
        const double variance = (1 / (exact.rstd * exact.rstd) - EPS) * count / (count - 1),
                     slack = epsilon * (4 + offset);
        expect_near(wide, download_doubles(made.outputs[1])[channel], exact.mean, slack, "mean",
                    channel);
        expect_near(wide, download_doubles(made.outputs[2])[channel], exact.rstd,
                    2 * epsilon * exact.rstd, "rstd", channel);
        expect_near(wide, running[channel], 1.5 + exact.mean / 4, slack, "running mean", channel);
        expect_near(wide, running[CHANNELS + channel], 3 + variance / 4,
                    4 * epsilon * (1 + variance), "running variance", channel);
    }
}

/* A mean far from 0 costs no digits. */
START_TEST(is_accurate) {
    for (int i = 0; i < 2 * SB_COUNT(shapes); i++) {
        expect_norm(FLOAT_TYPE, shapes[i / 2][0], shapes[i / 2][1], i % 2 ? 300 : 0);
    }
}
END_TEST

START_TEST(running_statistics_serve_without_an_update) {
    const tensor *x = TENSOR(FLOAT_TYPE, SHAPE(2, 2, 1), 3, NAN, 5, 1),
                 *two = TENSOR(SB_FLOAT32, SHAPE(2), 1, 3);
    const double *found =
        RESULTS("batch_norm", {ARG("x", x), ARG("running_mean", two),
                               ARG("running_var", filled(SB_FLOAT32, 2, 3)), ARG("eps", 1.0)});
    const double expected[] = {1, NAN, 2, -1};
    for (int at = 0; at < SB_COUNT(expected); at++) {
        expect_same(found[at], expected[at], at);
    }
    expect_refused((request){"batch_norm", {ARG("x", x), ARG("running_mean", two)}}, "running_var");
}
END_TEST

TEST_SUITE(batch_norm) {
    add_float_test(tests, is_accurate);
    add_float_test(tests, running_statistics_serve_without_an_update);
}
