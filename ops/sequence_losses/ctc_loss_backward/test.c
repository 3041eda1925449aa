/* The tests of ctc_loss hold this op to the textbook's gradient too. */
#include "tests/oracle/expect.h"

START_TEST(an_infinite_upstream_reaches_all_but_hidden_sequences) {
    const outcome result =
        RUN_ALL("ctc_loss_backward",
                {ARG("slopes", TENSOR(SB_FLOAT32, SHAPE(3, 1, 2), 1, -1, 1, -1, 0.5, 0)),
                 ARG("weights", TENSOR(SB_FLOAT32, SHAPE(3), 1, 0, 4)),
                 ARG("upstream", TENSOR(SB_FLOAT32, SHAPE(3), HUGE_VAL, HUGE_VAL, -3))});
    const double *found = download_doubles(result.outputs[0]);
    ck_assert(isnan(found[0]) && isnan(found[1]));
    ck_assert(found[2] == 0 && found[3] == 0 && found[4] == -6 && found[5] == 0);
    ck_assert(result.bad_count == 1 && result.first_bad == 0);
}
END_TEST

TEST_SUITE(ctc_loss_backward) {
    tcase_add_test(tests, an_infinite_upstream_reaches_all_but_hidden_sequences);
}
