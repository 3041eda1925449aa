#include <stdio.h>

#include "tests/oracle/histogram.h"

static double *probs(sb_type type, histogram of, const double *values, int count, bool normalize) {
    const tensor *given = tensor_of_doubles(SB_FLOAT64, SHAPE(count), values);
    const request asked =
        with_histogram((request){"hl_gauss_probs",
                                 {ARG("values", given), ARG("normalize", normalize)},
                                 .dtype = DTYPE(type)},
                       of);
    return download_doubles(run_clean(&asked));
}

/* In sigmas, from a place to the nearest point between two edges. */
static double sigmas_to(histogram of, double place, int from, int to) {
    const double nearest = clamp_to(place, (double)edge_of(of, from), (double)edge_of(of, to));
    return fabs(nearest - place) / sigma_of(of);
}

/* The bound of docs/accuracy.md. Normalising divides out the distance to the nearest bin. */
static double slack_for(sb_type type, histogram of, double place, int bin, bool normalize,
                        double exact) {
    const double least = type == SB_FLOAT64 ? 1e-290 : 1e-30;
    const double z = sigmas_to(of, place, bin, bin + 1);
    const double outside = normalize ? sigmas_to(of, place, 0, of.bins) : 0;
    const double relative =
        (type == SB_FLOAT64 ? 1e-13 : 1e-6) * (10 + (z - outside) * (z + outside));
    return exact > least ? relative * exact : least;
}

static void expect_places(sb_type type, histogram of, const double *places, int count) {
    double *values = new_doubles(count);
    for (int i = 0; i < count; i++) {
        values[i] = value_at(of, places[i]);
    }
    for (int normalize = 0; normalize < 2; normalize++) {
        const double *found = probs(type, of, values, count, normalize);
        expect_within(found, count * of.bins, 0, 1 + 8 * epsilon_of(type));
        for (int row = 0; row < count; row++) {
            const double *exact = reference_probs(of, values[row], normalize);
            char what[128];
            (void)snprintf(what, sizeof what, "%d bins, sigma %g, value %.17g, normalize %d",
                           of.bins, sigma_of(of), values[row], normalize);
            for (int bin = 0; bin < of.bins; bin++) {
                expect_near(type, found[row * of.bins + bin], exact[bin],
                            slack_for(type, of, places[row], bin, normalize, exact[bin]), what,
                            bin);
            }
        }
    }
}

/* Inside, on edges, and from just outside to far away. */
static void expect_everywhere(sb_type type, histogram of) {
    const double span = of.high - of.low, sigma = sigma_of(of);
    const double places[] = {of.low + 0.4321 * span,  of.low + 0.98765 * span,
                             of.low + 0.00123 * span, (double)edge_of(of, of.bins / 2),
                             (double)edge_of(of, 0),  (double)edge_of(of, of.bins),
                             of.low - 0.3 * sigma,    of.high + 4 * sigma,
                             of.low - 10 * sigma,     of.high + 50 * sigma};
    expect_places(type, of, places, SB_COUNT(places));
}

/* A bin's mass comes from a series once sigma is over 5.7 bins in float32, or 90 in float64. */
START_TEST(few_bins_are_exact_at_any_sigma) {
    const double ratios[] = {0.01, 0.3, 0.75, 2, 4, 5.6, 5.8, 12, 89, 92, 1e3, 1e6, 1e12};
    for (int i = 0; i < SB_COUNT(ratios); i++) {
        expect_everywhere(FLOAT_TYPE, (histogram){10, -5, 5, ratios[i]});
    }
    expect_everywhere(FLOAT_TYPE, (histogram){1, 0.1, 0.7, 0.75});
    expect_everywhere(FLOAT_TYPE, (histogram){32, 0, 350, .sigma = 7});
}
END_TEST

START_TEST(many_bins_are_as_exact) {
    const double ratios[] = {0.75, 2, 4};
    for (int i = 0; i < SB_COUNT(ratios); i++) {
        expect_everywhere(FLOAT_TYPE, (histogram){1000, -10, 23, ratios[i]});
    }
    expect_places(FLOAT_TYPE, (histogram){1000, -10, 23, 40}, (double[]){1.2345}, 1);
}
END_TEST

START_TEST(uneven_bins_are_exact) {
    expect_everywhere(FLOAT_TYPE, (histogram){7, -1, 30, 0.75, .uneven = true});
    expect_everywhere(FLOAT_TYPE, (histogram){130, 0, 1, 2, .uneven = true});
    expect_everywhere(FLOAT_TYPE, (histogram){10, -3, 3, .sigma = 100, .uneven = true});
}
END_TEST

START_TEST(symlog_moves_the_value) {
    expect_everywhere(FLOAT_TYPE, (histogram){41, -20, 20, 0.75, .symlog = true});
    expect_everywhere(FLOAT_TYPE, (histogram){9, -1e-9, 2e-9, 1, .uneven = true, .symlog = true});
}
END_TEST

START_TEST(the_units_do_not_matter) {
    expect_everywhere(FLOAT_TYPE, (histogram){10, -1e300, 1e300, 0.75});
    expect_everywhere(FLOAT_TYPE, (histogram){10, 1e-300, 2e-300, 0.75});
    expect_everywhere(FLOAT_TYPE, (histogram){8, 1e9, 1e9 + 8, 0.75});
}
END_TEST

/* One bin gets all, or two share it where the value is on their edge. */
START_TEST(a_tiny_sigma_is_one_hot) {
    const double sigmas[] = {1e-9, 1e-30, 1e-300, 0x1p-1074};
    const double values[] = {0.5, 2, 0, 4, -1, 9};
    const double exact[][4] = {{1}, {0, 0.5, 0.5}, {1}, {0, 0, 0, 1}, {1}, {0, 0, 0, 1}};
    for (int i = 0; i < SB_COUNT(sigmas); i++) {
        const double *found = probs(FLOAT_TYPE, (histogram){4, 0, 4, .sigma = sigmas[i]}, values,
                                    SB_COUNT(values), 1);
        for (int at = 0; at < 4 * SB_COUNT(values); at++) {
            const double share = exact[at / 4][at % 4];
            expect_near(FLOAT_TYPE, found[at], share, 8 * epsilon_of(FLOAT_TYPE) * share, "tiny",
                        at);
        }
    }
}
END_TEST

/* Drivers skip the bins that a Gaussian cannot reach, in groups. Here it sits at every group's
 * ends, and may reach no edge at all. */
START_TEST(no_bin_in_reach_is_skipped) {
    enum { BINS = 300, PLACES = 2 * BINS / 8 };
    double places[PLACES];
    for (int i = 0; i < PLACES; i++) {
        const int edge = (i + 1) / 2 * 8;
        places[i] = edge + (i % 2 ? -0.5 : 0.5);
    }
    expect_places(FLOAT_TYPE, (histogram){BINS, 0, BINS, 1e-3}, places, PLACES);
    expect_places(FLOAT_TYPE, (histogram){BINS, 0, BINS, 0.1}, places, PLACES);
}
END_TEST

static void expect_edge_bins(sb_type type, histogram of) {
    const double values[] = {1e6, -1e6, 1e30, -1e30, DBL_MAX, -DBL_MAX};
    const double *found = probs(type, of, values, SB_COUNT(values), true);
    for (int at = 0; at < 10 * SB_COUNT(values); at++) {
        const double exact = at % 10 == (values[at / 10] > 0 ? 9 : 0);
        expect_near(type, found[at], exact, epsilon_of(type) * exact, "far", at);
    }
    expect_within(probs(type, of, values, SB_COUNT(values), false), 10 * SB_COUNT(values), 0, 0);
}

START_TEST(a_far_value_goes_to_the_edge_bin) {
    expect_edge_bins(FLOAT_TYPE, (histogram){10, 0, 10, .sigma = 0.75});
    expect_edge_bins(FLOAT_TYPE, (histogram){10, 0, 10, .sigma = 0.75, .uneven = true});
    expect_edge_bins(FLOAT_TYPE, (histogram){10, -2, 2, .sigma = 0.05, .symlog = true});
}
END_TEST

static void expect_digits(sb_type type, const double *found, const double *known, int count) {
    for (int i = 0; i < count; i++) {
        const double relative = type == SB_FLOAT64 ? 1e-7 : 1e-6 * (10 - 2 * log(known[i]));
        expect_near(type, found[i], known[i], relative * known[i], "known", i);
    }
}

START_TEST(known_values_hold) {
    const sb_type type = FLOAT_TYPE;
    const double *found =
        probs(type, (histogram){10, -5, 5, .sigma = 1}, (double[]){0.5, -5}, 2, 0);
    const double middle[] = {3.3786836e-6, 2.2923141e-4, 5.9770362e-3, 0.060597536,  0.24173034,
                             0.38292492,   0.24173034,   0.060597536,  5.9770362e-3, 2.2923141e-4};
    expect_digits(type, found, middle, 10);
    expect_digits(type, found + 10, (double[]){0.34134475}, 1);
    expect_digits(type, found + 19, (double[]){1.1285122e-19}, 1);
    found = probs(type, (histogram){10, 0, 10, .sigma = 0.75}, (double[]){12, 20}, 2, true);
    expect_digits(type, found + 7, (double[]){1.2583593e-5, 8.2558451e-3, 0.99173157}, 3);
    expect_digits(type, found + 19, (double[]){1}, 1);
}
END_TEST

START_TEST(the_default_is_normalised_at_three_quarters_of_a_bin) {
    const double *exact = reference_probs((histogram){10, 0, 5, .sigma = 0.375}, 0.25, true);
    const double *found = RESULTS(
        "hl_gauss_probs", {ARG("values", 0.25), ARG("low", 0), ARG("high", 5), ARG("bins", 10)},
        .dtype = DTYPE(FLOAT_TYPE));
    expect_digits(FLOAT_TYPE, found, exact, 10);
}
END_TEST

static void expect_slopes(sb_type type, histogram of, double place, bool normalize) {
    const double value = value_at(of, place), unit = value_at(of, place + sigma_of(of)) - value;
    const double step = 1e-5 * fmin(unit, 1);
    const request asked = with_histogram(
        (request){"hl_gauss_probs",
                  {ARG("values", value), ARG("normalize", normalize), ARG("slope", 1)},
                  .dtype = DTYPE(type)},
        of);
    const double *found = download_doubles(run_clean(&asked));
    const double *below = reference_probs(of, value - step, normalize);
    const double *above = reference_probs(of, value + step, normalize);
    for (int bin = 0; bin < of.bins; bin++) {
        expect_near(type, found[bin], (above[bin] - below[bin]) / (2 * step),
                    (type == SB_FLOAT64 ? 1e-9 : 4e-6) / unit, "slope", bin);
    }
}

START_TEST(slopes_match_differences) {
    const histogram all[] = {{10, -5, 5, 0.75},
                             {40, -5, 5, 30},
                             {9, -5, 5, 1, .uneven = true},
                             {33, -5, 5, 0.75, .symlog = true}};
    const double places[] = {-5.5, -5, 1, 1.234, 6};
    for (int i = 0; i < SB_COUNT(all); i++) {
        for (int j = 0; j < 2 * SB_COUNT(places); j++) {
            expect_slopes(FLOAT_TYPE, all[i], places[j / 2], j % 2);
        }
    }
    const double *far =
        RESULTS("hl_gauss_probs", {ARG("values", TENSOR(FLOAT_TYPE, SHAPE(2), 1e4, -6e4)),
                                   ARG("low", 0), ARG("high", 4), ARG("bins", 4), ARG("slope", 1)});
    expect_within(far, 8, 0, 0);
}
END_TEST

/* The second is a sigma so wide that the mass in all bins underflows. */
START_TEST(bad_rows_are_flagged) {
    const request asked = {"hl_gauss_probs",
                           {ARG("values", TENSOR(FLOAT_TYPE, SHAPE(3), 1, 2, 3))},
                           .dtype = DTYPE(FLOAT_TYPE)};
    const argument bad[] = {ARG("values", TENSOR(SB_FLOAT64, SHAPE(3), 1, NAN, 1)),
                            ARG("sigma", TENSOR(SB_FLOAT64, SHAPE(3), 1, DBL_MAX, 1)),
                            ARG("sigma", TENSOR(SB_FLOAT64, SHAPE(3), 1, 0, 1)),
                            ARG("low", TENSOR(SB_FLOAT64, SHAPE(3), 0, 4, 0))};
    for (int i = 0; i < SB_COUNT(bad); i++) {
        const request flawed =
            with_argument(with_histogram(asked, (histogram){4, 0, 4, 1}), bad[i]);
        const outcome result = run_accepted(&flawed);
        ck_assert_msg(result.bad_count == 1 && result.first_bad == 1, "case %d passed", i);
        expect_nan_rows(result.outputs[0], 1, 1);
    }
    expect_bad_bins(asked);
    expect_bad_bins(with_argument(asked, (argument)ARG("normalize", 0)));
}
END_TEST

START_TEST(a_bad_edge_counts_however_far_from_the_value) {
    enum { EDGES = 700 };
    double edges[EDGES];
    for (int i = 0; i < EDGES; i++) {
        edges[i] = i == 600 ? 599 : i;
    }
    const tensor *support = tensor_of_doubles(SB_FLOAT32, SHAPE(EDGES), edges);
    const outcome result = RUN_ALL("hl_gauss_probs", {ARG("values", 1.0), ARG("support", support)},
                                   .dtype = DTYPE(FLOAT_TYPE));
    ck_assert_int_eq(result.bad_count, 1);
}
END_TEST

TEST_SUITE(hl_gauss_probs) {
    add_float_test(tests, few_bins_are_exact_at_any_sigma);
    tcase_add_loop_test(tests, many_bins_are_as_exact, SB_FLOAT32, SB_FLOAT64 + 1);
    add_float_test(tests, uneven_bins_are_exact);
    add_float_test(tests, symlog_moves_the_value);
    add_float_test(tests, the_units_do_not_matter);
    add_float_test(tests, a_tiny_sigma_is_one_hot);
    add_float_test(tests, no_bin_in_reach_is_skipped);
    add_float_test(tests, a_far_value_goes_to_the_edge_bin);
    add_float_test(tests, known_values_hold);
    add_float_test(tests, the_default_is_normalised_at_three_quarters_of_a_bin);
    tcase_add_loop_test(tests, slopes_match_differences, SB_FLOAT32, SB_FLOAT64 + 1);
    add_float_test(tests, bad_rows_are_flagged);
    add_float_test(tests, a_bad_edge_counts_however_far_from_the_value);
}
