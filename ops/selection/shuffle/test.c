#include "tests/oracle/selections.h"

/* `found` is [before, n, after], from a tensor that counts from `first`. */
static void expect_shuffled(const double *found, sb_key key, int64_t first, int64_t before,
                            int64_t n, int64_t after) {
    int ties = 0;
    const int64_t *order = reference_order(reference_op_key(key, "shuffle"), n, &ties);
    for (int64_t i = 0; i < before * n * after; i++) {
        const int64_t place = i / after % n, source = first + i + (order[place] - place) * after;
        expect_same(found[i], (double)source, i);
    }
}

START_TEST(slices_move_whole_along_any_axis) {
    const shape of = SHAPE(5, 131, 12);
    const int axis = (_i + 3) % 3;
    const int64_t after = axis == 0 ? 131 * 12 : axis == 1 ? 12 : 1, n = of.extents[axis];
    for (layout order = 0; order < LAYOUT_COUNT; order++) {
        const tensor *x = copy_tensor(order, test_target.device, numbered_tensor(SB_INT16, of));
        const double *found = RESULTS("shuffle", {ARG("x", x), ARG("axis", _i)}, .key = KEY(5));
        expect_shuffled(found, KEY(5), 0, x->count / n / after, n, after);
    }
}
END_TEST

START_TEST(each_key_shuffles_its_part_as_if_alone) {
    enum { KEYS = 3, ROWS = 2, N = 10001 };
    const tensor *x = numbered_tensor(SB_FLOAT32, SHAPE(KEYS, ROWS, N));
    const double *found =
        RESULTS("shuffle", {ARG("x", x), ARG("axis", 1)}, .keys = split_keys(KEY(6), KEYS));
    for (int64_t key = 0; key < KEYS; key++) {
        const int64_t first = key * ROWS * N;
        expect_shuffled(found + first, reference_split(KEY(6), (uint64_t)key), first, ROWS, N, 1);
    }
}
END_TEST

START_TEST(all_orders_are_as_likely) {
    enum { KEYS = 12000, N = 5 };
    const tensor *x = broadcast_tensor(numbered_tensor(SB_UINT8, SHAPE(1, N)), SHAPE(KEYS, N));
    const double *orders = RESULTS("shuffle", {ARG("x", x)}, .keys = split_keys(KEY(7), KEYS));
    expect_successive_draws(orders, KEYS, N, NULL, N);
}
END_TEST

START_TEST(a_nan_is_copied_like_any_value) {
    const uint32_t nans[] = {0xFF800001, 0xFF800001};
    const tensor *x = tensor_of_elements(SB_FLOAT32, SHAPE(2), nans);
    assert_same_bits(RUN("shuffle", {ARG("x", x)}), x);
}
END_TEST

START_TEST(bad_calls_are_refused) {
    tensor *x = numbered_tensor(SB_FLOAT32, SHAPE(2, 3));
    const tensor *vast =
        broadcast_tensor(numbered_tensor(SB_INT8, SHAPE(1)), SHAPE(INT64_C(1) << 32));
    expect_refused((request){"shuffle", {ARG("x", x), ARG("axis", 2)}}, "axis is 2");
    expect_refused(
        (request){"shuffle", {ARG("x", x), ARG("axis", 1)}, .keys = split_keys(KEY(0), 2)},
        "1 for each key");
    expect_refused((request){"shuffle", {ARG("x", x)}, .keys = split_keys(KEY(0), 3)},
                   "key has shape");
    expect_mistyped((request){"shuffle", {ARG("x", x)}, .dtype = DTYPE(SB_FLOAT64)},
                    "that of x, float32");
    expect_refused((request){"shuffle", {ARG("x", x)}, .outputs = {x}}, "overlaps");
    expect_refused((request){"shuffle", {ARG("x", vast)}}, "shorter than 2^32");
}
END_TEST

TEST_SUITE(shuffle) {
    tcase_add_loop_test(tests, slices_move_whole_along_any_axis, -3, 3);
    tcase_add_test(tests, each_key_shuffles_its_part_as_if_alone);
    tcase_add_test(tests, all_orders_are_as_likely);
    tcase_add_test(tests, a_nan_is_copied_like_any_value);
    tcase_add_test(tests, bad_calls_are_refused);
}
