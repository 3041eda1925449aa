#include <stdlib.h>

#include "tests/oracle/planted_words.h"
#include "tests/oracle/selections.h"

#define WEIGHTS(...)                                                                               \
    ARG("weights", TENSOR(SB_FLOAT64, SHAPE(COUNT(((double[]){__VA_ARGS__}))), __VA_ARGS__))
#define NO_REPLACEMENT ARG("replace", 0)

static sb_key drawing_key(uint64_t seed) {
    return reference_op_key(KEY(seed), "choice");
}

START_TEST(even_draws_are_lemires) {
    static const int64_t sizes[] = {1, 3, 1000003, INT64_C(3) << 46};
    for (size_t size = 0; size < COUNT(sizes); size++) {
        const double *found =
            RESULTS("choice", {ARG("source", sizes[size])}, .key = KEY(1), .shape = SHAPE(1001));
        for (int i = 0; i < 1001; i++) {
            expect_same(found[i],
                        (double)reference_bounded(drawing_key(1), (uint64_t)i, sizes[size]), i);
        }
    }
    const word_place refused = place_of_word("choice", 64, 0);
    const int64_t retried = reference_bounded(reference_op_key(refused.key, "choice"),
                                              (uint64_t)refused.element, 1000003);
    ck_assert(retried > 0);
    expect_same(result_at((request){"choice", {ARG("source", 1000003)}}, refused), (double)retried,
                0);
}
END_TEST

static const double some_weights[] = {0.5, 0, 3, 1, 0.25, 2};
static const double scales[] = {1, DBL_TRUE_MIN * 4, DBL_MIN, DBL_MAX / 4};

static tensor *scaled_weights(double scale) {
    double weights[COUNT(some_weights)];
    for (size_t i = 0; i < COUNT(weights); i++) {
        weights[i] = some_weights[i] * scale;
    }
    return tensor_of_doubles(SB_FLOAT64, SHAPE(COUNT(weights)), weights);
}

START_TEST(weighted_draws_follow_the_weights_at_any_scale) {
    enum { DRAWS = 1 << 16 };
    const double *found = RESULTS("choice", {ARG("weights", scaled_weights(scales[_i]))},
                                  .key = KEY(_i), .shape = SHAPE(DRAWS));
    expect_successive_draws(found, DRAWS, 1, some_weights, COUNT(some_weights));
    expect_independent_neighbours(found, DRAWS);
}
END_TEST

START_TEST(the_smallest_probability_is_honoured) {
    const request asked = {"choice", {WEIGHTS(0x1p-58, 1)}};
    expect_same(result_at(asked, place_of_word("choice", 64, 55)), 0, 0);
    expect_same(result_at(asked, place_of_word("choice", 64, 72)), 1, 0);
    expect_same(result_at((request){"choice", {WEIGHTS(0, 1)}}, place_of_word("choice", 64, 0)), 1,
                0);
    expect_same(
        result_at((request){"choice", {WEIGHTS(1, 0)}}, place_of_word("choice", 64, UINT64_MAX)), 0,
        0);
}
END_TEST

/* A float32 running sum stops growing half way through these. */
START_TEST(millions_of_weights_all_count) {
    enum { N = 1 << 24, DRAWS = 1 << 15 };
    uint8_t *weights = scratch(N);
    memset(weights, 2, N / 2);
    memset(weights + N / 2, 1, N / 2);
    const double *found =
        RESULTS("choice", {ARG("weights", tensor_of_elements(SB_UINT8, SHAPE(N), weights))},
                .key = KEY(2), .shape = SHAPE(DRAWS));
    double second = 0, odd = 0;
    for (int i = 0; i < DRAWS; i++) {
        second += 2 * found[i] >= N;
        odd += fmod(found[i], 2);
    }
    expect_likely(rate_p(second, DRAWS, 1.0 / 3), "the second half");
    expect_likely(rate_p(odd, DRAWS, 0.5), "odd items");
}
END_TEST

/* Over 2^`span`, with some zeros. */
static double *seeded_weights(int n, double span) {
    double *weights = new_doubles(n);
    for (int i = 0; i < n; i++) {
        weights[i] = i % 7 == 3 ? 0 : exp2((seeded_fraction(3, (uint64_t)i) - 0.512) * span);
    }
    return weights;
}

START_TEST(a_table_and_a_few_draws_change_nothing) {
    enum { N = 5000, MANY = 3000, FEW = 100 };
    const tensor *weights = tensor_of_doubles(SB_FLOAT32, SHAPE(N), seeded_weights(N, 12));
    const tensor *table = RUN("choice_table", {ARG("weights", weights)});
    const request asked = {"choice",
                           {ARG("weights", weights), ARG("replace", _i)},
                           .key = KEY(3),
                           .shape = SHAPE(MANY)};
    const tensor *many = run_clean(&asked);
    for (layout order = 0; order < LAYOUT_COUNT; order++) {
        const request reused = with_argument(
            asked, (argument)ARG("weights", copy_tensor(order, test_target.device, table)));
        assert_same_bits(run_clean(&reused), many);
    }
    request few = asked;
    few.shape = SHAPE(FEW);
    assert_same_bits(run_clean(&few), slice_tensor(many, (int64_t[]){0}, few.shape, NULL));
}
END_TEST

/* A GPU has a kernel of its own for long, dense runs. */
START_TEST(a_long_run_equals_a_spaced_one) {
    const tensor *weights[] = {NULL, scaled_weights(1), scaled_weights(-1)};
    request asked = {"choice",
                     {ARG("source", 6), ARG("weights", weights[_i / 2])},
                     .dtype = DTYPE(_i % 2 ? SB_INT32 : SB_INT64),
                     .shape = SHAPE(300001)};
    const outcome dense = run_accepted(&asked);
    asked.output_layout = LAYOUT_SPACED;
    const outcome spaced = run_accepted(&asked);
    assert_same_bits(dense.outputs[0], spaced.outputs[0]);
    ck_assert(dense.bad_count == spaced.bad_count && dense.first_bad == spaced.first_bad);
}
END_TEST

/* The row is a list of the places that hold another's item, newest last. */
static int64_t item_at(int64_t place, const int64_t *places, const int64_t *items, int count) {
    while (count-- > 0) {
        if (places[count] == place) {
            return items[count];
        }
    }
    return place;
}

START_TEST(even_draws_without_replacement_are_fisher_and_yates) {
    enum { K = 1500 };
    static const int64_t sizes[] = {K, INT64_C(4) * K, 4 * K + 1, 100000, SB_MAX_ELEMENTS};
    const double *found = RESULTS("choice", {ARG("source", sizes[_i]), NO_REPLACEMENT},
                                  .key = KEY(4), .shape = SHAPE(3, K / 3));
    int64_t places[K], items[K];
    for (int j = 0; j < K; j++) {
        places[j] = j + reference_bounded(drawing_key(4), (uint64_t)j, sizes[_i] - j);
        items[j] = item_at(j, places, items, j);
        expect_same(found[j], (double)item_at(places[j], places, items, j), j);
    }
}
END_TEST

typedef struct {
    long double time;
    int item;
} runner;

static int compare_runners(const void *first, const void *second) {
    const long double a = ((const runner *)first)->time, b = ((const runner *)second)->time;
    return (a > b) - (a < b);
}

/* Weights span all of float64 in the last case. */
START_TEST(weighted_draws_without_replacement_are_a_race) {
    static const int cases[][3] = {{9, 8, 4},      {1025, 700, 4},   {70001, 1, 0},
                                   {70001, 40, 9}, {70001, 3000, 9}, {5000, 4200, 2095}};
    const int n = cases[_i][0], k = cases[_i][1];
    const double *weights = seeded_weights(n, cases[_i][2]);
    runner *runners = scratch((size_t)n * sizeof *runners);
    for (int i = 0; i < n; i++) {
        const long double u =
            ((reference_word(drawing_key(5), 64, (uint64_t)i) & INT64_MAX) + 0.5L) / 0x1p63L;
        runners[i] = (runner){logl(-log1pl(-u)) - logl((long double)weights[i]), i};
    }
    qsort(runners, (size_t)n, sizeof *runners, compare_runners);
    const double *found =
        RESULTS("choice",
                {ARG("weights", tensor_of_doubles(SB_FLOAT64, SHAPE(n), weights)), NO_REPLACEMENT},
                .key = KEY(5), .shape = SHAPE(k));
    for (int j = 0; j < k; j++) {
        expect_same(found[j], runners[j].item, j);
    }
}
END_TEST

START_TEST(the_order_is_that_of_successive_draws) {
    enum { KEYS = 40000, K = 3 };
    const bool even = _i == COUNT(scales);
    const double *found =
        RESULTS("choice",
                {ARG("source", 6), ARG("weights", even ? NULL : scaled_weights(scales[_i])),
                 NO_REPLACEMENT},
                .keys = split_keys(KEY(_i), KEYS), .shape = SHAPE(KEYS, K));
    expect_successive_draws(found, KEYS, K, even ? NULL : some_weights, 6);
}
END_TEST

START_TEST(a_zero_weight_is_not_drawn_even_if_nothing_is_left) {
    const outcome got =
        RUN_ALL("choice", {WEIGHTS(0.1, 0, 0.3, 0.6, 0), NO_REPLACEMENT}, .shape = SHAPE(4));
    const int64_t *found = download(got.outputs[0]);
    ck_assert(got.bad_count == 1 && got.first_bad == 3 && found[3] == -1);
    ck_assert_int_eq(1 << found[0] | 1 << found[1] | 1 << found[2], 1 | 4 | 8);
}
END_TEST

START_TEST(a_tensor_gives_the_items_of_the_same_draws) {
    enum { WIDTH = 3 * 4, DRAWS = 5 };
    const request asked = {"choice",
                           {ARG("source", 6), ARG("weights", _i % 2 ? scaled_weights(1) : NULL),
                            ARG("replace", _i / 2)},
                           .key = KEY(6),
                           .shape = SHAPE(DRAWS)};
    const request of_items =
        with_argument(asked, (argument)ARG("source", numbered_tensor(SB_BFLOAT16, SHAPE(6, 3, 4))));
    const tensor *items = run_clean(&of_items);
    const double *picks = download_doubles(run_clean(&asked)), *found = download_doubles(items);
    ck_assert(items->type == SB_BFLOAT16 && items->shape.rank == 3);
    for (int i = 0; i < DRAWS * WIDTH; i++) {
        const int draw = i / WIDTH;
        expect_same(found[i], picks[draw] * WIDTH + i % WIDTH, i);
    }
}
END_TEST

static void expect_all_bad(const tensor *weights, int replace, int draws) {
    const outcome got = RUN_ALL("choice", {ARG("weights", weights), ARG("replace", replace)},
                                .shape = SHAPE(draws));
    ck_assert(got.bad_count == draws && got.first_bad == 0);
    expect_within(download_doubles(got.outputs[0]), draws, -1, -1);
}

START_TEST(bad_weights_spoil_every_draw) {
    enum { N = 40000 };
    const double flaws[] = {(double)NAN, -1, HUGE_VAL, 0};
    double *values = new_doubles(N);
    for (int i = 0; i < N; i++) {
        values[i] = i == N - 9 || flaws[_i] == 0 ? flaws[_i] : 1;
    }
    const tensor *weights = tensor_of_doubles(SB_FLOAT32, SHAPE(N), values);
    const tensor *table = RUN_ALL("choice_table", {ARG("weights", weights)}).outputs[0];
    for (int replace = 0; replace < 2; replace++) {
        expect_all_bad(weights, replace, 5);
        expect_all_bad(weights, replace, N / 2);
        expect_all_bad(table, replace, 5);
    }
    const outcome got = RUN_ALL(
        "choice", {ARG("source", numbered_tensor(SB_FLOAT16, SHAPE(1, 9))), WEIGHTS(flaws[_i])},
        .shape = SHAPE(2));
    const uint16_t *halves = download(got.outputs[0]);
    ck_assert(got.bad_count == 2 && halves[0] == 0x7FFF && halves[17] == 0x7FFF);
}
END_TEST

START_TEST(a_damaged_table_names_no_item_outside) {
    const tensor *table = TENSOR(SB_INT32, SHAPE(2, 2, 2), 2, 0, 3, 0, 0, 0, 0, 0);
    expect_all_bad(table, 1, 100);
}
END_TEST

START_TEST(bad_calls_are_refused) {
    const shape three = SHAPE(3);
    ck_assert_int_eq(RUN("choice", {ARG("source", 0)}, .shape = SHAPE(0))->count, 0);
    expect_refused((request){"choice", .shape = three}, "a source or weights");
    expect_refused((request){"choice", {ARG("source", 0)}, .shape = three},
                   "an item that can be drawn");
    expect_refused((request){"choice", {ARG("source", -1)}, .shape = three}, "from 0 to 2^48");
    expect_mistyped((request){"choice", {ARG("source", 2.5)}, .shape = three}, "an integer");
    expect_refused((request){"choice", {ARG("source", 2), NO_REPLACEMENT}, .shape = three},
                   "one for each draw");
    expect_refused((request){"choice", {WEIGHTS(1, 2), NO_REPLACEMENT}, .shape = three},
                   "one for each draw");
    expect_refused((request){"choice", {ARG("source", 3), WEIGHTS(1, 2)}, .shape = three},
                   "as many weights");
    expect_refused((request){"choice",
                             {ARG("weights", numbered_tensor(SB_FLOAT32, SHAPE(2, 3, 2)))},
                             .shape = three},
                   "or a choice_table");
    expect_refused(
        (request){"choice", {ARG("source", numbered_tensor(SB_INT64, RANK_0))}, .shape = three},
        "with an axis");
    expect_refused(
        (request){"choice", {ARG("source", 257)}, .shape = three, .dtype = DTYPE(SB_UINT8)},
        "holds every index");
    expect_refused(
        (request){"choice", {ARG("source", 3)}, .shape = three, .dtype = DTYPE(SB_FLOAT32)},
        "an integer dtype");
}
END_TEST

TEST_SUITE(choice) {
    tcase_add_test(tests, even_draws_are_lemires);
    tcase_add_loop_test(tests, weighted_draws_follow_the_weights_at_any_scale, 0, COUNT(scales));
    tcase_add_test(tests, the_smallest_probability_is_honoured);
    if (on_fast_target() && !quick) {
        tcase_add_test(tests, millions_of_weights_all_count);
    }
    tcase_add_loop_test(tests, a_table_and_a_few_draws_change_nothing, 0, 2);
    tcase_add_loop_test(tests, a_long_run_equals_a_spaced_one, 0, 6);
    tcase_add_loop_test(tests, even_draws_without_replacement_are_fisher_and_yates, 0, 5);
    tcase_add_loop_test(tests, weighted_draws_without_replacement_are_a_race, 0, 6);
    tcase_add_loop_test(tests, the_order_is_that_of_successive_draws, 0, COUNT(scales) + 1);
    tcase_add_test(tests, a_zero_weight_is_not_drawn_even_if_nothing_is_left);
    tcase_add_loop_test(tests, a_tensor_gives_the_items_of_the_same_draws, 0, 4);
    tcase_add_loop_test(tests, bad_weights_spoil_every_draw, 0, 4);
    tcase_add_test(tests, a_damaged_table_names_no_item_outside);
    tcase_add_test(tests, bad_calls_are_refused);
}
