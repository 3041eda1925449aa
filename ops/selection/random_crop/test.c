#include "tests/oracle/selections.h"

#define SIZE(...)                                                                                  \
    ARG("size", sb_sizes_value(SHAPE(__VA_ARGS__).extents, (size_t)SHAPE(__VA_ARGS__).rank))

START_TEST(a_window_starts_where_its_words_say) {
    enum { KEYS = 6, DEPTH = 3, HEIGHT = 20, WIDTH = 300, HIGH = 7, WIDE = 260 };
    const tensor *x = copy_tensor((layout)_i, test_target.device,
                                  numbered_tensor(SB_INT32, SHAPE(KEYS, DEPTH, HEIGHT, WIDTH)));
    const tensor *keys = split_keys(KEY(8), KEYS);
    const tensor *crop = RUN("random_crop", {ARG("x", x), SIZE(HIGH, WIDE)}, .keys = keys);
    const double *found = download_doubles(crop);
    ck_assert_int_eq(crop->count, (int64_t)KEYS * DEPTH * HIGH * WIDE);
    for (int64_t row = 0; row < crop->count / WIDE; row++) {
        const int64_t plane = row / HIGH;
        const sb_key key =
            reference_op_key(reference_split(KEY(8), (uint64_t)plane / DEPTH), "random_crop");
        const int64_t top = reference_bounded(key, 1, HEIGHT - HIGH + 1);
        const int64_t first = (plane * HEIGHT + top + row % HIGH) * WIDTH +
                              reference_bounded(key, 0, WIDTH - WIDE + 1);
        for (int64_t i = 0; i < WIDE; i++) {
            expect_same(found[row * WIDE + i], (double)(first + i), row);
        }
    }
    assert_same_bits(RUN("random_crop", {ARG("x", x), SIZE(KEYS, DEPTH, HIGH, WIDE)}, .keys = keys),
                     crop);
}
END_TEST

/* Their windows start at any address. */
START_TEST(bytes_are_cropped_like_wider_elements) {
    const tensor *keys = split_keys(KEY(10), 5), *x = numbered_tensor(SB_UINT8, SHAPE(5, 3, 17));
    const double *bytes = RESULTS("random_crop", {ARG("x", x), SIZE(2, _i)}, .keys = keys);
    const double *wider = RESULTS(
        "random_crop", {ARG("x", numbered_tensor(SB_INT64, x->shape)), SIZE(2, _i)}, .keys = keys);
    ck_assert_mem_eq(bytes, wider, (size_t)_i * 5 * 2 * sizeof *bytes);
}
END_TEST

START_TEST(all_places_are_as_likely) {
    enum { KEYS = 12000, PLACES = 2 * 3 * 4 };
    const tensor *x =
        broadcast_tensor(numbered_tensor(SB_UINT8, SHAPE(1, 2, 3, 4)), SHAPE(KEYS, 2, 3, 4));
    const double *corners =
        RESULTS("random_crop", {ARG("x", x), SIZE(1, 1, 1)}, .keys = split_keys(KEY(9), KEYS));
    expect_successive_draws(corners, KEYS, 1, NULL, PLACES);
}
END_TEST

START_TEST(a_size_must_fit) {
    const tensor *x = numbered_tensor(SB_FLOAT64, SHAPE(2, 3));
    assert_same_bits(RUN("random_crop", {ARG("x", x), SIZE(2, 3)}), x);
    ck_assert_int_eq(RUN("random_crop", {ARG("x", x), SIZE(0)})->count, 0);
    expect_refused((request){"random_crop", {ARG("x", x), SIZE(2, 4)}}, "size is [2, 4]");
    expect_refused((request){"random_crop", {ARG("x", x), SIZE(-1)}}, "0 or more");
    expect_refused((request){"random_crop", {ARG("x", x), SIZE(1, 1, 1)}}, "no more sizes");
    expect_mistyped((request){"random_crop", {ARG("x", x), ARG("size", 2)}}, "a list");
    expect_refused(
        (request){"random_crop", {ARG("x", x), SIZE(1, 2)}, .keys = split_keys(KEY(0), 2)},
        "batch whole");
}
END_TEST

START_TEST(a_plan_fixes_the_size) {
    const request asked = {"random_crop", {ARG("x", numbered_tensor(SB_INT8, SHAPE(5))), SIZE(2)}};
    prepared_call *prepared = prepare_call(&test_target, &asked);
    sb_plan *plan = NULL;
    ck_assert_int_eq(plan_call(&test_target, prepared, &plan), SB_OK);
    prepared->args[1] = sb_sizes_value((int64_t[]){3}, 1);
    ck_assert_int_eq(sb_plan_run(plan, &prepared->call), SB_BAD_VALUE);
    sb_plan_destroy(plan);
}
END_TEST

TEST_SUITE(random_crop) {
    tcase_add_loop_test(tests, a_window_starts_where_its_words_say, 0, LAYOUT_COUNT);
    tcase_add_loop_test(tests, bytes_are_cropped_like_wider_elements, 10, 13);
    tcase_add_test(tests, all_places_are_as_likely);
    tcase_add_test(tests, a_size_must_fit);
    tcase_add_test(tests, a_plan_fixes_the_size);
}
