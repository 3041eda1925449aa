#include "tests/oracle/histogram.h"

static void expect_exact(sb_type type, histogram of, double place) {
    const double *logits = seeded_logits(type, of.bins, 8), value = value_at(of, place);
    const request asked =
        with_bins((request){"two_hot_loss",
                            {ARG("logits", tensor_of_doubles(type, SHAPE(of.bins), logits)),
                             ARG("targets", value), ARG("grad", 1)}},
                  of);
    const outcome result = run_with_backward(&asked);
    const double *probs = reference_two_hot(of, value),
                 *gradient = download_doubles(result.outputs[1]);
    const double slack = type == SB_FLOAT64 ? 1e-13 : 2e-6;
    long double *softmax = scratch((size_t)of.bins * sizeof *softmax);
    double loss = (double)reference_softmax(logits, of.bins, softmax);
    for (int bin = 0; bin < of.bins; bin++) {
        expect_near(type, gradient[bin], (double)softmax[bin] - probs[bin], slack, "gradient", bin);
        loss -= probs[bin] * logits[bin];
    }
    expect_near(compute_type(type), download_doubles(result.outputs[0])[0], loss,
                slack * (1 + loss), "loss", 0);
}

START_TEST(loss_and_gradient_are_exact) {
    const histogram all[] = {
        {1, 0, 1}, {10, 0, 10}, {33, -2, 9, .uneven = true}, {255, -20, 20, .symlog = true}};
    const double shares[] = {-0.2, 0.013, 0.37, 0.99, 3};
    for (int i = 0; i < SB_COUNT(all); i++) {
        for (int j = 0; j < SB_COUNT(shares); j++) {
            expect_exact(FLOAT_TYPE, all[i], all[i].low + shares[j] * (all[i].high - all[i].low));
        }
    }
}
END_TEST

START_TEST(bad_rows_are_flagged) {
    const tensor *logits = TENSOR(FLOAT_TYPE, SHAPE(4, 2), 0, -HUGE_VAL, 0, 0, HUGE_VAL, 0, 1, 2);
    const outcome result =
        RUN_ALL("two_hot_loss",
                {ARG("logits", logits), ARG("targets", TENSOR(FLOAT_TYPE, SHAPE(4), 0, NAN, 1, 1)),
                 ARG("low", 0), ARG("high", 2), ARG("reduction", "none")});
    expect_nan_rows(result.outputs[0], 1, 2);
    ck_assert_double_eq(download_doubles(result.outputs[0])[0], 0);
    logits = tensor_of_doubles(FLOAT_TYPE, SHAPE(3, 4), new_doubles(12));
    expect_bad_support((request){
        "two_hot_loss", {ARG("logits", logits), ARG("targets", 1.0), ARG("reduction", "none")}});
}
END_TEST

TEST_SUITE(two_hot_loss) {
    add_float_test(tests, loss_and_gradient_are_exact);
    add_float_test(tests, bad_rows_are_flagged);
}
