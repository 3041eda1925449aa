#include "tests/oracle/shards.h"

typedef struct {
    double smoothing, z_loss, softcap;
    bool has_class_weights;
    const char *reduction;
} options;

static void expect_whole(const tensor *logits, const layout_of_classes *cut, options with) {
    const int64_t classes = cut->starts[cut->shards];
    const tensor *labels = spread_labels(classes), *peaks = shard_peaks(logits, cut);
    const tensor *weights = TENSOR(SB_FLOAT32, SHAPE(SHARD_ROWS), 0.3, 1.7, 0, 1, 2.1);
    const tensor *class_weights =
        with.has_class_weights
            ? RUN("uniform", {ARG("low", 0.1)}, .key = KEY(1), .shape = SHAPE(classes))
            : NULL;
    const sb_value softcap = with.softcap ? VALUE(with.softcap) : (sb_value){SB_NONE};
#define LABELS ARG("target", labels), ARG("class_weights", class_weights), ARG("ignore_index", 9)
#define OPTIONS                                                                                    \
    LABELS, ARG("weights", weights), ARG("smoothing", with.smoothing), ARG("z_loss", with.z_loss), \
        ARG("softcap", softcap)
    const outcome whole =
        RUN_ALL("cross_entropy",
                {ARG("pred", logits), OPTIONS, ARG("reduction", with.reduction), ARG("grad", 1)},
                .saves = true);

    const request summing = {"cross_entropy_shard",
                             {ARG("pred", logits), LABELS, ARG("halo", logits), ARG("peaks", peaks),
                              ARG("smoothed", with.smoothing > 0), ARG("softcap", softcap)}};
    const outcome rows = RUN_ALL("cross_entropy_shard_finish",
                                 {ARG("partials", run_on_shards(summing, cut, 0, NULL)), OPTIONS,
                                  ARG("peaks", peaks), ARG("classes", classes)},
                                 .saves = true);
    const outcome reduced =
        RUN_ALL("reduce_losses",
                {ARG("losses", rows.outputs[0]), LABELS, ARG("weights", weights),
                 ARG("classes", classes), ARG("reduction", with.reduction)},
                .saves = true);
    assert_same_bits(reduced.outputs[0], whole.outputs[0]);
    assert_same_bits(reduced.outputs[1], whole.outputs[2]);
    assert_same_bits(rows.outputs[1], whole.outputs[3]);

    const request backward = {"cross_entropy_shard_backward",
                              {ARG("pred", logits), OPTIONS, ARG("row_stats", rows.outputs[1]),
                               ARG("batch_stats", reduced.outputs[1])}};
    for (int i = 0; i < cut->shards; i++) {
        const request asked = request_for_shard(backward, cut, i);
        assert_same_bits(run_clean(&asked),
                         columns_between(whole.outputs[1], cut->starts[i], cut->starts[i + 1]));
    }
}

static void check_options(const tensor *logits, const layout_of_classes *cut) {
    expect_whole(logits, cut, (options){.reduction = "none"});
    expect_whole(logits, cut, (options){0.1, 0.01, .reduction = "sum"});
    expect_whole(logits, cut, (options){0, 0, 2.5, .reduction = "mean_nonzero"});
    expect_whole(logits, cut, (options){0.2, 0, 0, true, "mean"});
}

START_TEST(any_cut_gives_the_bits_of_the_whole) {
    for_each_cut((sb_type)_i, check_options);
}
END_TEST

START_TEST(a_halo_must_complete_the_last_group) {
    const tensor *logits = random_logits(SB_FLOAT32, 100, 0);
    request asked = {"cross_entropy_shard",
                     {ARG("pred", logits), ARG("target", 0), ARG("first_class", 0),
                      ARG("classes", 200), ARG("peaks", TENSOR(SB_FLOAT32, SHAPE(1), 3)),
                      ARG("halo", columns_between(logits, 0, 27))}};
    ck_assert_int_eq(run_request(&test_target, &asked).code, SB_BAD_VALUE);
    ck_assert_ptr_nonnull(strstr(sb_last_error(), "a halo that reaches"));
    set_argument(&asked, (argument)ARG("first_class", TENSOR(SB_INT64, RANK_0, 0)));
    ck_assert_int_eq(run_accepted(&asked).bad_count, SHARD_ROWS);
    set_argument(&asked, (argument)ARG("halo", columns_between(logits, 0, 28)));
    ck_assert_int_eq(run_accepted(&asked).bad_count, 0);
}
END_TEST

TEST_SUITE(cross_entropy_shard) {
    tcase_add_loop_test(tests, any_cut_gives_the_bits_of_the_whole, SB_FLOAT16, SB_FLOAT64 + 1);
    tcase_add_test(tests, a_halo_must_complete_the_last_group);
}
