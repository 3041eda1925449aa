#include "tests/oracle/histogram.h"

static double *probs(sb_type type, histogram of, const double *values, int count, bool slope) {
    const tensor *given = tensor_of_doubles(SB_FLOAT64, SHAPE(count), values);
    const request asked = with_bins((request){"two_hot_probs",
                                              {ARG("values", given), ARG("slope", slope)},
                                              .dtype = DTYPE(type)},
                                    of);
    return download_doubles(run_clean(&asked));
}

static void expect_place(sb_type type, histogram of, double place) {
    const double value = value_at(of, place), step = 1e-7 * (1 + fabs(value));
    const double *found = probs(type, of, &value, 1, false),
                 *slopes = probs(type, of, &value, 1, true);
    const double *exact = reference_two_hot(of, value);
    const double *below = reference_two_hot(of, value - step),
                 *above = reference_two_hot(of, value + step);
    for (int bin = 0; bin < of.bins; bin++) {
        const double slope = (above[bin] - below[bin]) / (2 * step);
        expect_near(type, found[bin], exact[bin], exact[bin] > 0 ? 1e-12 + epsilon_of(type) : 0,
                    "mass", bin);
        expect_near(type, slopes[bin], slope, 1e-6 * fabs(slope), "slope", bin);
    }
}

START_TEST(masses_and_slopes_are_exact) {
    const histogram all[] = {{1, 0, 1},
                             {2, -1, 1},
                             {51, -10, 10},
                             {5000, -100, 100},
                             {1, 0, 1, .uneven = true},
                             {32, -2, 9, .uneven = true},
                             {131, -2, 9, .uneven = true},
                             {255, -6, 6, .symlog = true}};
    const double shares[] = {-0.5, 0.00135, 0.03215, 0.43215, 0.87655, 0.99875, 1.25};
    for (int i = 0; i < SB_COUNT(all); i++) {
        for (int j = 0; j < SB_COUNT(shares); j++) {
            expect_place(FLOAT_TYPE, all[i], all[i].low + shares[j] * (all[i].high - all[i].low));
        }
    }
}
END_TEST

START_TEST(a_centre_or_a_far_value_is_one_hot) {
    const double values[] = {0.5, 1.5, 2.5, 3.5, -1e30, -DBL_MAX, 1e30, DBL_MAX};
    const int bins[] = {0, 1, 2, 3, 0, 0, 3, 3};
    const double *found = probs(FLOAT_TYPE, (histogram){4, 0, 4}, values, SB_COUNT(values), false);
    for (int at = 0; at < 4 * SB_COUNT(values); at++) {
        expect_same(found[at], at % 4 == bins[at / 4], at);
    }
    found = probs(FLOAT_TYPE, (histogram){4, 0, 16, .uneven = true}, (double[]){6.5}, 1, false);
    ck_assert(found[0] == 0 && found[1] == 0 && found[2] == 1 && found[3] == 0);
}
END_TEST

START_TEST(bad_rows_are_flagged) {
    const request asked = with_bins(
        (request){"two_hot_probs",
                  {ARG("values", TENSOR(FLOAT_TYPE, SHAPE(5), 1, NAN, HUGE_VAL, -HUGE_VAL, 2))}},
        (histogram){4, 0, 4});
    expect_nan_rows(run_accepted(&asked).outputs[0], 1, 3);
    expect_bad_support(
        (request){"two_hot_probs", {ARG("values", TENSOR(FLOAT_TYPE, SHAPE(3), 1, 2, 3))}});
    expect_refused((request){"two_hot_probs", {ARG("values", 1), ARG("low", 0), ARG("high", 1)}},
                   "bins");
}
END_TEST

TEST_SUITE(two_hot_probs) {
    add_float_test(tests, masses_and_slopes_are_exact);
    add_float_test(tests, a_centre_or_a_far_value_is_one_hot);
    add_float_test(tests, bad_rows_are_flagged);
}
