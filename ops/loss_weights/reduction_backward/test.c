#include "tests/oracle/expect.h"

/* The mean of 1 and 4 under the weights 3 and 1 is 7/4, with the slopes (loss - 7/4) / 4. */
START_TEST(a_mean_moves_towards_the_loss_that_gains_weight) {
    const tensor *x = TENSOR(SB_FLOAT32, SHAPE(2), 1, 4),
                 *weights = TENSOR(SB_FLOAT32, SHAPE(2), 3, 1);
    const outcome saved = RUN_ALL(
        "absolute_loss",
        {ARG("pred", x), ARG("target", TENSOR(SB_FLOAT32, SHAPE(1), 0)), ARG("weights", weights)},
        .saves = true);
    const double *found = RESULTS("reduction_backward",
                                  {ARG("losses", x), ARG("weights", weights),
                                   ARG("batch_stats", saved.outputs[2]), ARG("upstream", 16.0)});
    ck_assert(found[0] == -3 && found[1] == 9);
}
END_TEST

START_TEST(a_zero_weight_hides_what_is_not_finite) {
    const outcome result = RUN_ALL(
        "reduction_backward", {ARG("losses", TENSOR(SB_FLOAT32, SHAPE(4), NAN, HUGE_VAL, 3, NAN)),
                               ARG("weights", TENSOR(SB_FLOAT32, SHAPE(4), 0, 0, 0, 1))});
    const double *found = download_doubles(result.outputs[0]);
    ck_assert(found[0] == 0 && found[1] == 0 && found[2] == 3 && isnan(found[3]));
    ck_assert(result.bad_count == 1 && result.first_bad == 3);
}
END_TEST

TEST_SUITE(reduction_backward) {
    tcase_add_test(tests, a_mean_moves_towards_the_loss_that_gains_weight);
    tcase_add_test(tests, a_zero_weight_hides_what_is_not_finite);
}
