/* This also tests shard_cut and the phases of token_logprobs, on the tokens that are drawn. */
#include "tests/oracle/shards.h"

static void expect_whole(const tensor *logits, const layout_of_classes *cut, double temperature,
                         int top_k, double top_p, double min_p) {
    const tensor *peaks = shard_peaks(logits, cut);
    const tensor *found = search_cut(logits, cut, temperature, top_k, top_p);
#define FILTERS                                                                                    \
    ARG("temperature", temperature), ARG("top_k", top_k), ARG("top_p", top_p), ARG("min_p", min_p)
#define LAW                                                                                        \
    ARG("temperature", temperature), ARG("min_p", min_p), ARG("peaks", peaks), ARG("cut", found)
    const tensor *tokens =
        RUN("categorical", {ARG("logits", logits), FILTERS}, .version = 2, .key = KEY(top_k));
    const request drawing = {"categorical_shard", {ARG("logits", logits), LAW}, .key = KEY(top_k)};
    assert_same_bits(
        RUN("categorical_shard_finish", {ARG("partials", run_on_shards(drawing, cut, 0, NULL))}),
        tokens);

    const int64_t classes = cut->starts[cut->shards];
    for (int drawn = 0; drawn < 2; drawn++) {
        const tensor *scored = drawn ? tokens : spread_labels(classes);
#define TOKENS ARG("tokens", scored), ARG("entropy", drawn)
        const outcome whole = RUN_ALL("token_logprobs", {ARG("logits", logits), TOKENS, FILTERS});
        const request weighing = {"token_logprobs_shard", {ARG("logits", logits), TOKENS, LAW}};
        const outcome joined = RUN_ALL("token_logprobs_shard_finish",
                                       {ARG("partials", run_on_shards(weighing, cut, 0, NULL)),
                                        TOKENS, LAW, ARG("classes", classes)});
        assert_same_bits(joined.outputs[0], whole.outputs[0]);
        assert_same_bits(joined.outputs[1], whole.outputs[1]);
    }
}

static void check_filters(const tensor *logits, const layout_of_classes *cut) {
    expect_whole(logits, cut, 1, 0, 1, 0);
    expect_whole(logits, cut, 0, 0, 1, 0);
    expect_whole(logits, cut, 0.7, 5, 1, 0.3);
    expect_whole(logits, cut, 2, 0, 0.95, 0.1);
    expect_whole(logits, cut, 1.3, 600, 0.9, 0);
}

START_TEST(any_cut_gives_the_bits_of_the_whole) {
    for_each_cut((sb_type)_i, check_filters);
}
END_TEST

TEST_SUITE(categorical_shard) {
    tcase_add_loop_test(tests, any_cut_gives_the_bits_of_the_whole, SB_FLOAT16, SB_FLOAT64 + 1);
}
