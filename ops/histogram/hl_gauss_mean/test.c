#include "tests/oracle/histogram.h"

enum { ROWS = 5 };

static outcome run(sb_type type, histogram of, const double *logits) {
    const tensor *given = tensor_of_doubles(type, SHAPE(ROWS, of.bins), logits);
    const request asked = with_histogram((request){"hl_gauss_mean", {ARG("logits", given)}}, of);
    return run_accepted(&asked);
}

/* The error scales with the expected size of the edges, not with the span of all bins. */
static void expect_exact(sb_type type, histogram of, const double *logits) {
    const outcome result = run(type, of, logits);
    const double *found = download_doubles(result.outputs[0]);
    long double *softmax = scratch((size_t)of.bins * sizeof *softmax);
    ck_assert_int_eq(result.bad_count, 0);
    for (int row = 0; row < ROWS; row++, logits += of.bins) {
        long double mean = 0, size = 0;
        reference_softmax(logits, of.bins, softmax);
        for (int bin = 0; bin < of.bins; bin++) {
            const long double left = edge_of(of, bin), right = edge_of(of, bin + 1);
            mean += softmax[bin] * (left + right) / 2;
            size += softmax[bin] * fmaxl(fabsl(left), fabsl(right));
        }
        const double exact = value_at(of, (double)mean), slope = of.symlog ? 1 + fabs(exact) : 1;
        const double slack = (type == SB_FLOAT64 ? 1e-13 : 1e-6) * (double)size * slope;
        expect_near(result.outputs[0]->type, found[row], exact, slack, "mean", row);
    }
}

static const histogram all[] = {{1, 2, 3, 1},
                                {10, -5, 5, 1},
                                {32, 0, 350, 1},
                                {1001, -100, 100, 1},
                                {2500, -7, -3, 1},
                                {8, 1e4, 1e4 + 1, 1},
                                {33, -2, 9, 1, .uneven = true},
                                {255, -20, 20, 1, .symlog = true},
                                {9, -1e-4, 3e-4, 1, .uneven = true, .symlog = true}};

START_TEST(the_mean_is_the_expected_centre) {
    const double spreads[] = {0, 8, 3e4};
    for (int i = 0; i < SB_COUNT(all); i++) {
        for (int spread = 0; spread < SB_COUNT(spreads); spread++) {
            expect_exact(FLOAT_TYPE, all[i],
                         seeded_logits(FLOAT_TYPE, ROWS * all[i].bins, spreads[spread]));
        }
    }
}
END_TEST

/* One bin has all the odds: the first, the last, or one near the middle. */
START_TEST(minus_infinity_rules_a_bin_out) {
    for (int i = 0; i < SB_COUNT(all); i++) {
        const int bins = all[i].bins;
        const int chosen[ROWS] = {0, bins - 1, bins / 2, (bins + 2) / 2 % bins, bins / 3};
        double *logits = new_doubles((int64_t)ROWS * bins);
        for (int at = 0; at < ROWS * bins; at++) {
            logits[at] = at % bins == chosen[at / bins] ? -3 : -HUGE_VAL;
        }
        expect_exact(FLOAT_TYPE, all[i], logits);
    }
}
END_TEST

START_TEST(bad_rows_are_flagged) {
    const double logits[ROWS][4] = {
        {0}, {0, NAN}, {0, 0, HUGE_VAL}, {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL}, {0}};
    for (int symlog = 0; symlog < 2; symlog++) {
        const outcome result =
            run(FLOAT_TYPE, (histogram){4, 0, 4, 1, .symlog = symlog}, (const double *)logits);
        ck_assert(result.bad_count == 3 && result.first_bad == 1);
        expect_nan_rows(result.outputs[0], 1, 3);
    }
    const tensor *zeros = tensor_of_doubles(FLOAT_TYPE, SHAPE(3, 4), new_doubles(12));
    expect_bad_bins((request){"hl_gauss_mean", {ARG("logits", zeros)}});
}
END_TEST

/* The outer bins stand for -e^750 and e^750. */
START_TEST(a_mean_that_overflows_is_flagged) {
    const double logits[ROWS][4] = {{0}, {0, 0, 0, 1000}, {1000}, {0}, {0}};
    const tensor *given = tensor_of_doubles(FLOAT_TYPE, SHAPE(ROWS, 4), (const double *)logits);
    const request asked =
        with_histogram((request){"hl_gauss_mean", {ARG("logits", given), ARG("grad", true)}},
                       (histogram){4, -1000, 1000, 1, .symlog = true});
    const outcome result = run_accepted(&asked);
    ck_assert(result.bad_count == 2 && result.first_bad == 1);
    expect_nan_rows(result.outputs[0], 1, 2);
    expect_nan_rows(result.outputs[1], 1, 2);
}
END_TEST

TEST_SUITE(hl_gauss_mean) {
    add_float_test(tests, the_mean_is_the_expected_centre);
    add_float_test(tests, minus_infinity_rules_a_bin_out);
    add_float_test(tests, bad_rows_are_flagged);
    add_float_test(tests, a_mean_that_overflows_is_flagged);
}
