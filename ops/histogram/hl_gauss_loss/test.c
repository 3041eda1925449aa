#include "tests/oracle/histogram.h"

enum { ROWS = 6 };

static const histogram ten_bins = {10, 0, 10, .sigma = 0.75};
static const char *const reductions[] = {"none", "sum", "mean", "mean_nonzero"};

typedef struct {
    sb_type type;
    histogram of;
    double *logits;
    double targets[ROWS];
    const double *weights, *upstream; /* or NULL */
} batch;

/* The last two targets lie outside the bins. */
static batch seeded_batch(sb_type type, histogram of, double spread) {
    const double shares[ROWS] = {0.37, 0.5, 0.013, 0.99, -0.2, 3};
    batch made = {type, of, seeded_logits(type, ROWS * of.bins, spread)};
    for (int row = 0; row < ROWS; row++) {
        made.targets[row] = value_at(of, of.low + shares[row] * (of.high - of.low));
    }
    return made;
}

static tensor *for_each_row(const double *values) {
    return values ? tensor_of_doubles(SB_FLOAT64, SHAPE(ROWS), values) : NULL;
}

static outcome run(const batch *given, sb_reduction reduction, bool grad) {
    const tensor *logits =
        tensor_of_doubles(given->type, SHAPE(ROWS, given->of.bins), given->logits);
    const request asked = with_histogram(
        (request){"hl_gauss_loss",
                  {ARG("logits", logits), ARG("targets", for_each_row(given->targets)),
                   ARG("weights", for_each_row(given->weights)),
                   ARG("upstream", for_each_row(grad ? given->upstream : NULL)),
                   ARG("reduction", reductions[reduction]), ARG("grad", grad)}},
        given->of);
    return run_with_backward(&asked);
}

static double entry_or_one(const double *values, int row) {
    return values ? values[row] : 1;
}

/* 1 / the reduction's denominator, or 0 where that is 0. */
static double factor_of(const batch *given, sb_reduction reduction) {
    double denominator = 0;
    for (int row = 0; row < ROWS; row++) {
        const double weight = entry_or_one(given->weights, row);
        denominator += reduction == SB_REDUCE_MEAN ? weight : weight != 0;
    }
    return reduction < SB_REDUCE_MEAN ? 1 : denominator == 0 ? 0 : 1 / denominator;
}

/* Checks a row's gradient, and returns its exact loss. */
static double expect_row(const batch *given, int row, double scale, const double *gradient) {
    const int bins = given->of.bins;
    const double *logits = given->logits + (size_t)row * (size_t)bins;
    const double *probs = reference_probs(given->of, given->targets[row], true);
    long double *softmax = scratch((size_t)bins * sizeof *softmax), loss = 0;
    const long double log_sum = reference_softmax(logits, bins, softmax);
    for (int bin = 0; bin < bins; bin++) {
        const double exact = (double)(softmax[bin] - (long double)probs[bin]) * scale;
        const double slack = (given->type == SB_FLOAT64 ? 1e-13 : 2e-6) * fabs(scale);
        expect_near(given->type, gradient[bin], exact, slack, "gradient", row * bins + bin);
        loss += probs[bin] > 0 ? (long double)probs[bin] * (log_sum - (long double)logits[bin]) : 0;
    }
    return (double)loss;
}

static double loss_slack(sb_type type, double loss) {
    return (type == SB_FLOAT64 ? 1e-13 : 2e-6) * (1 + loss);
}

static void expect_exact(const batch *given, sb_reduction reduction) {
    const outcome fused = run(given, reduction, true), alone = run(given, reduction, false);
    const sb_type loss_type = compute_type(given->type);
    ck_assert(fused.bad_count == 0 && alone.bad_count == 0 && !alone.outputs[1]);
    ck_assert(fused.outputs[0]->type == loss_type && fused.outputs[1]->type == given->type);
    const double *found = download_doubles(fused.outputs[0]);
    ck_assert_mem_eq(found, download_doubles(alone.outputs[0]),
                     (size_t)fused.outputs[0]->count * sizeof *found);
    const double *gradient = download_doubles(fused.outputs[1]);
    double total = 0, total_slack = 0;
    for (int row = 0; row < ROWS; row++, gradient += given->of.bins) {
        const double weight = entry_or_one(given->weights, row) * factor_of(given, reduction);
        double loss = 0;
        if (weight == 0) {
            expect_within(gradient, given->of.bins, 0, 0);
        } else {
            loss = expect_row(given, row, weight * entry_or_one(given->upstream, row), gradient);
        }
        const double slack = fabs(weight) * loss_slack(given->type, loss);
        if (reduction == SB_REDUCE_NONE) {
            expect_near(loss_type, found[row], weight * loss, slack, "loss", row);
        }
        total += weight * loss;
        total_slack += slack;
    }
    if (reduction != SB_REDUCE_NONE) {
        expect_near(loss_type, found[0], total, total_slack, reductions[reduction], 0);
    }
}

static void expect_every_reduction(const batch *given) {
    for (int reduction = 0; reduction < SB_COUNT(reductions); reduction++) {
        expect_exact(given, (sb_reduction)reduction);
    }
}

START_TEST(loss_and_gradient_are_exact) {
    const histogram all[] = {{1, 0, 1, 2},
                             {10, 0, 10, 0.01},
                             {32, 0, 350, 0.75},
                             {51, -10, 10, 2},
                             {129, -1, 1, 4},
                             {20, -1, 1, 1e4},
                             {2500, -100, 100, 0.75},
                             {33, -2, 9, 1, .uneven = true},
                             {255, -20, 20, 0.75, .symlog = true}};
    for (int i = 0; i < SB_COUNT(all); i++) {
        const batch given = seeded_batch(FLOAT_TYPE, all[i], 8);
        expect_exact(&given, SB_REDUCE_NONE);
    }
}
END_TEST

START_TEST(large_logits_do_not_overflow) {
    batch given = seeded_batch(FLOAT_TYPE, ten_bins, 3e4);
    expect_exact(&given, SB_REDUCE_NONE);
    for (int i = 0; i < ROWS * ten_bins.bins; i++) {
        given.logits[i] = round_to(FLOAT_TYPE, given.logits[i] / 4096 + (i < 30 ? 1000 : -1000));
    }
    expect_exact(&given, SB_REDUCE_NONE);
}
END_TEST

START_TEST(weights_and_upstream_scale_every_reduction) {
    batch given = seeded_batch(FLOAT_TYPE, ten_bins, 4);
    expect_every_reduction(&given);
    given.weights = (double[ROWS]){0.5, 0, 2, -0.25, 1, 3};
    expect_every_reduction(&given);
    given.upstream = (double[ROWS]){1, 2, -0.5, 0, 4, -1};
    expect_every_reduction(&given);
}
END_TEST

START_TEST(a_zero_denominator_gives_zero) {
    batch given = seeded_batch(FLOAT_TYPE, ten_bins, 4);
    given.weights = (double[ROWS]){0};
    expect_every_reduction(&given);
    given.weights = (double[ROWS]){1, -1};
    expect_every_reduction(&given);
}
END_TEST

START_TEST(a_zero_weight_hides_its_row) {
    batch given = seeded_batch(FLOAT_TYPE, ten_bins, 4);
    given.weights = (double[ROWS]){0, 0, -0.0, 0, 1, 2};
    given.logits[3] = given.targets[1] = NAN;
    given.logits[23] = INFINITY;
    given.logits[39] = -HUGE_VAL;
    expect_every_reduction(&given);
}
END_TEST

START_TEST(an_empty_batch_costs_nothing) {
    const tensor *logits = new_tensor(test_target.device, FLOAT_TYPE, SHAPE(0, 10));
    for (int reduction = 0; reduction < SB_COUNT(reductions); reduction++) {
        const tensor *out =
            RUN("hl_gauss_loss", {ARG("logits", logits), ARG("targets", 1.0), ARG("low", 0),
                                  ARG("high", 1), ARG("reduction", reduction), ARG("grad", 1)});
        ck_assert_int_eq(out->count, reduction != SB_REDUCE_NONE);
        expect_within(download_doubles(out), (int)out->count, 0, 0);
    }
}
END_TEST

/* Row 0 has it where there is no mass, and row 1 under the target. */
START_TEST(minus_infinity_costs_only_where_there_is_mass) {
    batch given = seeded_batch(FLOAT_TYPE, (histogram){10, 0, 10, 0.05}, 4);
    given.logits[9] = given.logits[15] = -HUGE_VAL;
    expect_exact(&given, SB_REDUCE_NONE);
    const double *loss = download_doubles(run(&given, SB_REDUCE_NONE, false).outputs[0]);
    ck_assert(isfinite(loss[0]) && loss[1] == HUGE_VAL);
}
END_TEST

START_TEST(a_far_target_still_costs) {
    batch given = {
        FLOAT_TYPE, ten_bins, new_doubles(10L * ROWS), {20, 1e30, DBL_MAX, -10, -1e30, -DBL_MAX}};
    const outcome result = run(&given, SB_REDUCE_NONE, true);
    expect_within(download_doubles(result.outputs[0]), ROWS, 2.302585 - 1e-6, 2.302585 + 1e-6);
    const double *gradient = download_doubles(result.outputs[1]);
    for (int i = 0; i < 10 * ROWS; i++) {
        const double exact = 0.1 - (i % 10 == (given.targets[i / 10] > 0 ? 9 : 0));
        expect_near(FLOAT_TYPE, gradient[i], exact, 1e-6, "gradient", i);
    }
}
END_TEST

static void expect_row_two_flagged(const batch *given) {
    const outcome result = run(given, SB_REDUCE_NONE, true);
    ck_assert(result.bad_count == 1 && result.first_bad == 2);
    expect_nan_rows(result.outputs[0], 2, 1);
    expect_nan_rows(result.outputs[1], 2, 1);
    const outcome reduced = run(given, SB_REDUCE_MEAN, true);
    ck_assert(reduced.bad_count == 1 && isnan(download_doubles(reduced.outputs[0])[0]));
    expect_nan_rows(reduced.outputs[1], 2, 1);
}

START_TEST(bad_rows_are_flagged) {
    const double bad[] = {NAN, HUGE_VAL, -HUGE_VAL};
    for (int i = 0; i < SB_COUNT(bad); i++) {
        const double factors[ROWS] = {1, 1, bad[i], 1, 1, 1};
        const batch good = seeded_batch(FLOAT_TYPE, ten_bins, 4);
        batch flawed[] = {good, good, good, seeded_batch(FLOAT_TYPE, ten_bins, 4)};
        flawed[0].targets[2] = bad[i];
        flawed[1].weights = flawed[2].upstream = factors;
        for (int bin = 0; bin < (bad[i] < 0 ? 10 : 1); bin++) {
            flawed[3].logits[29 - bin] = bad[i];
        }
        for (int flaw = 0; flaw < SB_COUNT(flawed); flaw++) {
            expect_row_two_flagged(&flawed[flaw]);
        }
    }
    const tensor *logits = tensor_of_doubles(FLOAT_TYPE, SHAPE(3, 4), new_doubles(12));
    expect_bad_bins((request){
        "hl_gauss_loss", {ARG("logits", logits), ARG("targets", 1.0), ARG("reduction", "none")}});
}
END_TEST

TEST_SUITE(hl_gauss_loss) {
    add_float_test(tests, loss_and_gradient_are_exact);
    add_float_test(tests, large_logits_do_not_overflow);
    add_float_test(tests, weights_and_upstream_scale_every_reduction);
    add_float_test(tests, a_zero_denominator_gives_zero);
    add_float_test(tests, a_zero_weight_hides_its_row);
    add_float_test(tests, an_empty_batch_costs_nothing);
    add_float_test(tests, minus_infinity_costs_only_where_there_is_mass);
    add_float_test(tests, a_far_target_still_costs);
    add_float_test(tests, bad_rows_are_flagged);
}
