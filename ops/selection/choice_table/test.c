#include <mpfr.h>

#include "tests/oracle/selections.h"

__extension__ typedef unsigned __int128 wide;

/* How many of the 2^64 words lie below a height in a column. */
static wide words_below(int64_t column, uint64_t height, int64_t n) {
    return (((wide)column << 64) + height + (wide)(n - 1)) / (wide)n;
}

/* The table's exact law: the words that give each item, as docs/selection.md reads a column. */
static wide *words_of_items(const uint64_t *columns, int64_t n) {
    const uint64_t mask = UINT64_MAX >> __builtin_clzll((uint64_t)n);
    wide *words = scratch((size_t)(n + 1) * sizeof *words);
    memset(words, 0, (size_t)n * sizeof *words);
    for (int64_t i = 0; i < n; i++) {
        const uint64_t alias = columns[i] & mask;
        const wide split = words_below(i, columns[i] - alias, n);
        if (alias >= (uint64_t)n) {
            ck_abort_msg("column %d names no item", (int)i);
        }
        words[i] += split - words_below(i, 0, n);
        words[alias] += words_below(i + 1, 0, n) - split;
    }
    return words;
}

static void expect_law(const double *weights, int64_t n) {
    const uint64_t *table = download(
        RUN("choice_table", {ARG("weights", tensor_of_doubles(SB_FLOAT64, SHAPE(n), weights))}));
    const wide *words = words_of_items(table, n);
    mpfr_t total, share;
    mpfr_inits2(128, total, share, NULL);
    mpfr_set_zero(total, 1);
    for (int64_t i = 0; i < n; i++) {
        mpfr_add_d(total, total, weights[i], MPFR_RNDN);
    }
    for (int64_t i = 0; i < n; i++) {
        mpfr_d_div(share, weights[i], total, MPFR_RNDN);
        const double p = mpfr_get_d(share, MPFR_RNDN), found = ldexp((double)words[i], -64);
        const double slack = weights[i] > 0 ? 0x1p-59 + p * (0x1p-50 + (double)n * 0x1p-59) : 0;
        if (fabs(found - p) > slack) {
            ck_abort_msg("item %d of %d has the probability %a, not %a", (int)i, (int)n, found, p);
        }
    }
    mpfr_clears(total, share, NULL);
    ck_assert(!memcmp(table + n, weights, (size_t)n * sizeof *weights));
}

enum {
    EVEN,
    NEARLY_EVEN,
    UNIFORM,
    SPARSE,
    RISING,
    ONE_HEAVY,
    ALL_FLOATS,
    HUGE_ONES,
    SUBNORMAL,
    KINDS
};

static double weight_of_kind(int kind, int64_t i, int64_t n) {
    const double u = seeded_fraction((uint64_t)n, (uint64_t)i);
    const double weights[KINDS] = {[EVEN] = 0.1,
                                   [NEARLY_EVEN] = 1 + u * 0x1p-48,
                                   [UNIFORM] = u,
                                   [SPARSE] = u < 0.9 && i > 0 ? 0 : u,
                                   [RISING] = exp2(70.0 * (double)i / (double)n),
                                   [ONE_HEAVY] = i == n / 2 ? 1 : u * 0x1p-56,
                                   [ALL_FLOATS] = exp2(u * 2097 - 1074),
                                   [HUGE_ONES] = DBL_MAX * u,
                                   [SUBNORMAL] = DBL_TRUE_MIN * ceil(u * 5)};
    return weights[kind];
}

START_TEST(every_probability_is_within_its_bound) {
    static const int64_t sizes[] = {1, 2, 3, 4, 7, 64, 1000, 2048, 2049, 70001};
    for (size_t size = 0; size < COUNT(sizes); size++) {
        double *weights = new_doubles(sizes[size]);
        for (int64_t i = 0; i < sizes[size]; i++) {
            weights[i] = weight_of_kind(_i, i, sizes[size]);
        }
        expect_law(weights, sizes[size]);
    }
}
END_TEST

START_TEST(bad_weights_spoil_the_whole_table) {
    const double flaws[] = {(double)NAN, -DBL_TRUE_MIN, HUGE_VAL, -HUGE_VAL, -0.0};
    const int n = _i ? 40000 : 3;
    double *weights = new_doubles(n);
    for (size_t i = 0; i < COUNT(flaws); i++) {
        for (int item = 0; item < n; item++) {
            weights[item] = item == n - 1 || flaws[i] == 0 ? flaws[i] : 1;
        }
        const outcome got = RUN_ALL(
            "choice_table", {ARG("weights", tensor_of_doubles(SB_FLOAT64, SHAPE(n), weights))});
        ck_assert(got.bad_count == 1 && got.first_bad == 0);
        expect_within(download_doubles(got.outputs[0]), 4 * n, -1, -1);
    }
}
END_TEST

START_TEST(weights_have_one_axis) {
    expect_refused(
        (request){"choice_table", {ARG("weights", numbered_tensor(SB_FLOAT32, SHAPE(2, 2)))}},
        "needs the axes [items]");
    expect_refused(
        (request){"choice_table", {ARG("weights", numbered_tensor(SB_FLOAT32, SHAPE(0)))}},
        "one axis");
}
END_TEST

TEST_SUITE(choice_table) {
    tcase_add_loop_test(tests, every_probability_is_within_its_bound, 0, KINDS);
    tcase_add_loop_test(tests, bad_weights_spoil_the_whole_table, 0, 2);
    tcase_add_test(tests, weights_have_one_axis);
}
