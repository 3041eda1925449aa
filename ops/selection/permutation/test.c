#include "tests/oracle/selections.h"

static int64_t *order_for(sb_key key, int64_t n) {
    int ties = 0;
    return reference_order(reference_op_key(key, "permutation"), n, &ties);
}

START_TEST(indices_line_up_by_their_words) {
    static const int64_t sizes[] = {1,    2,    3,    5,    96,   97,    1023,
                                    1025, 3072, 3073, 5120, 5121, 20001, 590001};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const tensor *found = RUN("permutation", {ARG("n", sizes[i])}, .key = KEY(i));
        ck_assert(found->count == sizes[i] && found->type == SB_INT64);
        ck_assert(!memcmp(download(found), order_for(KEY(i), sizes[i]), (size_t)sizes[i] * 8));
    }
}
END_TEST

START_TEST(ties_draw_again_on_any_number_of_threads) {
    enum { N = 400009 };
    int ties = 0;
    const int64_t *expected = reference_order(reference_op_key(KEY(1), "permutation"), N, &ties);
    ck_assert_int_ge(ties, 10);
    for (int threads = 1; threads < 70; threads += 33) {
        ck_assert_int_eq(sb_set_threads(test_target.context, threads), SB_OK);
        const tensor *found = RUN("permutation", {ARG("n", N)}, .key = KEY(1));
        ck_assert(!memcmp(download(found), expected, N * sizeof *expected));
    }
    ck_assert_int_eq(sb_set_threads(test_target.context, 0), SB_OK);
}
END_TEST

/* The seed was found by a search. */
START_TEST(a_short_order_can_tie_too) {
    enum { N = 96, SEED = 1670945 };
    int ties = 0;
    const int64_t *expected = reference_order(reference_op_key(KEY(SEED), "permutation"), N, &ties);
    ck_assert_int_eq(ties, 1);
    ck_assert_mem_eq(download(RUN("permutation", {ARG("n", N)}, .key = KEY(SEED))), expected,
                     N * sizeof *expected);
}
END_TEST

START_TEST(all_orders_are_as_likely) {
    enum { KEYS = 36000 };
    const double *orders = RESULTS("permutation", {ARG("n", _i)}, .keys = split_keys(KEY(_i), KEYS),
                                   .dtype = DTYPE(SB_UINT8));
    expect_successive_draws(orders, KEYS, _i, NULL, _i);
}
END_TEST

/* Destroys the order. */
static int count_cycles(int64_t *order, int64_t n) {
    int cycles = 0;
    for (int64_t start = 0; start < n; start++) {
        cycles += order[start] >= 0;
        for (int64_t at = start, next = order[at]; next >= 0; at = next, next = order[at]) {
            order[at] = -1;
        }
    }
    return cycles;
}

START_TEST(long_orders_have_no_structure) {
    enum { KEYS = 300, N = 10007 };
    int64_t *order = download(RUN("permutation", {ARG("n", N)}, .keys = split_keys(KEY(2), KEYS)));
    double fixed = 0, successors = 0, rises = 0, odd = 0, cycles = 0;
    for (int key = 0; key < KEYS; key++, order += N) {
        for (int i = 0; i < N; i++) {
            fixed += order[i] == i;
            successors += i > 0 && order[i] == order[i - 1] + 1;
            rises += i > 0 && order[i] > order[i - 1];
        }
        const int own = count_cycles(order, N);
        cycles += own;
        odd += (N - own) % 2;
    }
    expect_likely(rate_p(fixed, KEYS * N, 1.0 / N), "fixed points");
    expect_likely(rate_p(successors, KEYS * (N - 1), 1.0 / N), "neighbours that stay together");
    expect_likely(rate_p(odd, KEYS, 0.5), "parity");
    /* An order has H(n) cycles on average, and its rises have the variance (n + 1) / 12. */
    expect_likely(rate_p(cycles, KEYS * N, (log(N) + 0.5772) / N), "cycles");
    const double score = (rises - KEYS * (N - 1) / 2.0) / sqrt(KEYS * (N + 1) / 12.0);
    expect_likely(erfc(fabs(score) / sqrt(2)), "rises");
}
END_TEST

START_TEST(place_and_index_are_independent) {
    enum { N = 1 << 17 };
    const double *order = RESULTS("permutation", {ARG("n", N)}, .key = KEY(3));
    expect_likely(independence_p(order, download_doubles(numbered_tensor(SB_INT32, SHAPE(N))), N),
                  "place and index");
    expect_independent_neighbours(order, N);
}
END_TEST

/* Of two keys' orders. The shift is read on the device. */
static outcome slice_of(int64_t n, int64_t origin, int64_t shift, int64_t length, int64_t step,
                        layout order) {
    const sb_region region = {sizeof region,
                              2,
                              (int64_t[]){2, n},
                              (int64_t[]){0, origin},
                              (int64_t[]){2, length},
                              (int64_t[]){1, step},
                              &TENSOR(SB_INT64, SHAPE(2), 0, (double)shift)->dl};
    return RUN_ALL("permutation", {ARG("n", n)}, .keys = split_keys(KEY(4), 2), .region = &region,
                   .dtype = DTYPE(order == LAYOUT_DENSE ? SB_INT64 : SB_INT32),
                   .output_layout = order);
}

START_TEST(a_slice_is_that_of_the_whole) {
    const int64_t n = _i ? 25000 : 100;
    const int64_t *whole = order_for(reference_split(KEY(4), 1), n);
    const int64_t slices[][4] = {{0, 0, n, 1},      {n - 1, 0, n, -1}, {7, 30, n / 2, 1},
                                 {9, -2, n / 4, 3}, {n - 5, 1, 1, 1},  {n - 1, -3, 20, -2}};
    for (size_t i = 0; i < 2 * COUNT(slices); i++) {
        const int64_t *at = slices[i / 2], length = at[2];
        const outcome got =
            slice_of(n, at[0], at[1], length, at[3], i % 2 ? LAYOUT_TRANSPOSED : LAYOUT_DENSE);
        const double *second = download_doubles(got.outputs[0]) + length;
        ck_assert_int_eq(got.bad_count, 0);
        for (int64_t j = 0; j < length; j++) {
            expect_same(second[j], (double)whole[at[0] + at[1] + j * at[3]], j);
        }
    }
    const outcome outside = slice_of(n, 0, n - 12, 5, 3, LAYOUT_DENSE);
    ck_assert(outside.bad_count == 10 && outside.first_bad == 0);
    expect_within(download_doubles(outside.outputs[0]), 10, -1, -1);
}
END_TEST

START_TEST(sizes_have_limits) {
    ck_assert_int_eq(RUN("permutation", {ARG("n", 0)})->count, 0);
    ck_assert_int_eq(RUN("permutation", {ARG("n", 128)}, .dtype = DTYPE(SB_INT8))->count, 128);
    expect_refused((request){"permutation", {ARG("n", 129)}, .dtype = DTYPE(SB_INT8)},
                   "holds n - 1");
    expect_refused((request){"permutation", {ARG("n", -1)}}, "n is -1");
    expect_refused((request){"permutation", {ARG("n", INT64_C(1) << 32)}}, "below 2^32");
    expect_refused((request){"permutation", {ARG("n", 5)}, .shape = SHAPE(6)}, "last extent");
    expect_refused((request){"permutation", {ARG("n", 5)}, .shape = SHAPE(2, 5)}, "the rank");
}
END_TEST

TEST_SUITE(permutation) {
    tcase_add_test(tests, indices_line_up_by_their_words);
    tcase_add_test(tests, ties_draw_again_on_any_number_of_threads);
    tcase_add_test(tests, a_short_order_can_tie_too);
    tcase_add_loop_test(tests, all_orders_are_as_likely, 2, 7);
    tcase_add_test(tests, long_orders_have_no_structure);
    tcase_add_test(tests, place_and_index_are_independent);
    tcase_add_loop_test(tests, a_slice_is_that_of_the_whole, 0, 2);
    tcase_add_test(tests, sizes_have_limits);
}
