#include "tests/oracle/shards.h"

static void expect_whole(const tensor *pred, const layout_of_classes *cut) {
    const tensor *teacher = random_logits(pred->type, cut->starts[cut->shards], 99);
    const tensor *peaks = shard_peaks(pred, cut), *target_peaks = shard_peaks(teacher, cut);
    const outcome whole = RUN_ALL("kl_div",
                                  {ARG("pred", pred), ARG("target", teacher),
                                   ARG("temperature", 1.5), ARG("reduction", "none")},
                                  .saves = true);
    const request summing = {"kl_div_shard",
                             {ARG("pred", pred), ARG("target", teacher), ARG("halo", pred),
                              ARG("target_halo", teacher), ARG("peaks", peaks),
                              ARG("target_peaks", target_peaks), ARG("temperature", 1.5)}};
    const outcome rows =
        RUN_ALL("kl_div_shard_finish",
                {ARG("partials", run_on_shards(summing, cut, 0, NULL)), ARG("peaks", peaks),
                 ARG("target_peaks", target_peaks), ARG("temperature", 1.5)},
                .saves = true);
    assert_same_bits(rows.outputs[0], whole.outputs[0]);
    assert_same_bits(rows.outputs[1], whole.outputs[3]);
}

START_TEST(any_cut_gives_the_bits_of_the_whole) {
    for_each_cut((sb_type)_i, expect_whole);
}
END_TEST

TEST_SUITE(kl_div_shard) {
    tcase_add_loop_test(tests, any_cut_gives_the_bits_of_the_whole, SB_BFLOAT16, SB_FLOAT64 + 1);
}
