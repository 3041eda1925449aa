#include "tests/oracle/expect.h"

enum { ROWS = 5 };

static const double weights[ROWS] = {1, 0.5, 0, 2, 0.25}, class_weights[] = {0.5, 2};
static const double logits[ROWS][2] = {{1, 2}, {0, -3}, {2, 2.5}, {-1, 4}, {3, 0}};
static const double labels[ROWS] = {0, 1, 1, -100, 0};

static long double row_loss(int row) {
    if (labels[row] < 0) {
        return 0;
    }
    const int label = (int)labels[row];
    const long double gap = (long double)(logits[row][1 - label] - logits[row][label]);
    return (long double)class_weights[label] * log1pl(expl(gap));
}

/* The reduced loss, with one weight moved. A count of weights does not move with it. */
static long double reduced(int reduction, int moved, long double by) {
    long double total = 0, denominator = 0;
    for (int row = 0; row < ROWS; row++) {
        const long double weight = (long double)weights[row] + (row == moved ? by : 0);
        total += weight * row_loss(row);
        if (labels[row] >= 0) {
            denominator += reduction == SB_REDUCE_MEAN
                               ? weight * (long double)class_weights[(int)labels[row]]
                               : weights[row] != 0;
        }
    }
    return reduction >= SB_REDUCE_MEAN ? total / denominator : total;
}

START_TEST(matches_central_differences) {
    const sb_type type = _i;
    const tensor *given = tensor_of_doubles(type, SHAPE(ROWS), weights);
    for (int reduction = SB_REDUCE_NONE; reduction <= SB_REDUCE_MEAN_NONZERO; reduction++) {
        const outcome saved =
            RUN_ALL("cross_entropy",
                    {ARG("pred", tensor_of_doubles(type, SHAPE(ROWS, 2), logits[0])),
                     ARG("target", tensor_of_doubles(SB_INT64, SHAPE(ROWS), labels)),
                     ARG("class_weights", tensor_of_doubles(type, SHAPE(2), class_weights)),
                     ARG("weights", given), ARG("reduction", reduction)},
                    .saves = true);
        const double *found =
            download_doubles(RUN("row_reduction_backward",
                                 {ARG("weights", given), ARG("batch_stats", saved.outputs[2]),
                                  ARG("row_stats", saved.outputs[3]), ARG("upstream", -3.0)},
                                 .dtype = DTYPE(type)));
        for (int row = 0; row < ROWS; row++) {
            const long double step = 0x1p-20L;
            const long double slope =
                (reduced(reduction, row, step) - reduced(reduction, row, -step)) / (2 * step);
            expect_near(type, found[row], -3 * (double)slope, type == SB_FLOAT64 ? 1e-10 : 4e-6,
                        "gradient", row);
        }
    }
}
END_TEST

TEST_SUITE(row_reduction_backward) {
    tcase_add_loop_test(tests, matches_central_differences, SB_FLOAT32, SB_FLOAT64 + 1);
}
