#include "tests/oracle/exact.h"
#include "tests/oracle/expect.h"

enum { CHAIN = 256 };

/* Values in [-1, 1] that use all of a type's digits, so that every sum rounds. */
static double *values_of(sb_type type, uint64_t seed, int64_t count) {
    double *values = new_doubles(count);
    for (int64_t i = 0; i < count; i++) {
        seed = seed * UINT64_C(6364136223846793005) + 1;
        values[i] = round_to(type, ldexp((double)(int64_t)seed, -63));
    }
    return values;
}

static double rounded(sb_type type, double x) {
    return type == SB_FLOAT64 ? x : (double)(float)x;
}

/* The order that the op promises, over `size` terms, of which those from `count` on are zeros.
 * Those of b are `step` apart. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static double add_terms(sb_type type, const double *a, const double *b, int64_t step, int64_t count,
                        int64_t size, int64_t chain) {
    double sum = 0;
    for (int64_t i = 0; size <= chain && i < count; i++) {
        sum = type == SB_FLOAT64 ? fma(a[i], b[i * step], sum)
                                 : (double)fmaf((float)a[i], (float)b[i * step], (float)sum);
    }
    if (size <= chain) {
        return sum;
    }
    const int64_t half = size / 2;
    sum = add_terms(type, a, b, step, count < half ? count : half, half, chain);
    return count <= half ? sum
                         : rounded(type, sum + add_terms(type, a + half, b + half * step, step,
                                                         count - half, half, chain));
}

static tensor *matrices(sb_type type, int64_t batch, int64_t rows, int64_t columns,
                        const double *values, bool transposes) {
    double *turned = new_doubles(batch * rows * columns);
    for (int64_t i = 0; transposes && i < batch * rows * columns; i++) {
        const int64_t own = i % (rows * columns);
        turned[i - own + own % columns * rows + own / columns] = values[i];
    }
    return transposes ? tensor_of_doubles(type, SHAPE(batch, columns, rows), turned)
                      : tensor_of_doubles(type, SHAPE(batch, rows, columns), values);
}

typedef struct {
    int64_t batch, rows, terms, columns;
    bool shares_b, single_chain;
} sizes;

/* Together they reach every tile, and every way to share the work. */
static const sizes cases[] = {
    {1, 1, 70001, 1},      {1, 3, 9000, 2},        {2, 1, 700, 150},
    {1, 1, 1040, 1056},    {2, 1, 600, 64, 0, 1},  {1, 150, 1300, 2},
    {3, 9, 257, 17, 1},    {40, 5, 3, 4},          {3, 2, 30, 500},
    {1, 1280, 600, 2560},  {1, 4096, 1024, 768},   {1, 4, 0, 9},
    {2, 0, 5, 3},          {1, 3, 5, 0},           {1, 70, 1100, 50},
    {2, 33, 520, 7, 0, 1}, {1, 540, 20, 19},       {1, 18, 33, 560},
    {1, 1300, 777, 1500},  {5, 200, 1281, 640, 1}, {60, 64, 600, 260, 0, 1},
    {2, 4, 5000, 40},      {1, 7, 300, 400}};

/* Compares some thousands of elements, and the relatives' results with matmul's. */
static void expect_products(sb_type type, sizes size) {
    const int64_t m = size.rows, k = size.terms, n = size.columns, count = size.batch * m * n;
    const int64_t b_batch = size.shares_b ? 1 : size.batch;
    const double *a = values_of(type, 1, size.batch * m * k),
                 *b = values_of(type, 2, b_batch * k * n);
    const double *bias = values_of(type, 3, n);
    const char *const names[] = {"matmul", "matmul_transposed_a", "matmul_transposed_b"};
    const tensor *results[3];
    for (int i = 0; i < 3; i++) {
        results[i] = RUN(names[i], {ARG("a", matrices(type, size.batch, m, k, a, i == 1)),
                                    ARG("b", matrices(type, b_batch, k, n, b, i == 2)),
                                    ARG("bias", tensor_of_doubles(type, SHAPE(n), bias)),
                                    ARG("single_chain", size.single_chain)});
        assert_same_bits(results[i], results[0]);
    }
    ck_assert(results[0]->count == count && results[0]->dl.ndim == 3);
    const double *found = download_doubles(results[0]);
    for (int64_t i = count - 1; i >= 0; i -= count > 20000 ? 211 : 1) {
        const double *column = b + i / (m * n) % b_batch * k * n + i % n;
        const double sum = add_terms(type, a + i / n * k, column, n, k, 1 << 17,
                                     size.single_chain ? 1 << 17 : CHAIN);
        expect_same(found[i], round_to(type, rounded(type, sum + bias[i % n])), i);
    }
}

START_TEST(adds_chains_in_neighbouring_pairs) {
    const bool takes_all = on_gpu() || (on_fast_target() && !quick && FLOAT_TYPE == SB_FLOAT32);
    for (int i = 0; i < SB_COUNT(cases); i++) {
        if (takes_all ||
            cases[i].batch * cases[i].rows * cases[i].terms * cases[i].columns < 1 << 22) {
            expect_products(FLOAT_TYPE, cases[i]);
        }
    }
}
END_TEST

/* Positive terms are the worst for a chain, whose error then grows with its length. */
START_TEST(a_long_sum_is_near_the_exact_one) {
    enum { COUNT = 1 << 17 };
    double *a = values_of(FLOAT_TYPE, 1, COUNT), *b = values_of(FLOAT_TYPE, 2, COUNT);
    EXACT(sum);
    EXACT(term);
    mpfr_set_zero(sum, 1);
    for (int i = 0; i < COUNT; i++) {
        a[i] = fabs(a[i]);
        b[i] = fabs(b[i]);
        mpfr_set_d(term, a[i], MPFR_RNDN);
        mpfr_mul_d(term, term, b[i], MPFR_RNDN);
        mpfr_add(sum, sum, term, MPFR_RNDN);
    }
    const double exact = mpfr_get_d(sum, MPFR_RNDN);
    const double *found =
        RESULTS("matmul", {ARG("a", tensor_of_doubles(FLOAT_TYPE, SHAPE(1, COUNT), a)),
                           ARG("b", tensor_of_doubles(FLOAT_TYPE, SHAPE(COUNT, 1), b))});
    expect_near(FLOAT_TYPE, found[0], exact, 2 * epsilon_of(FLOAT_TYPE) * exact, "matmul", 0);
}
END_TEST

static const tensor *padded_product(sb_type type, int64_t before, int64_t after,
                                    bool single_chain) {
    enum { LIVE = 700, COLUMNS = 20 };
    const int64_t terms = before + LIVE + after;
    double *a = new_doubles(terms), *b = values_of(type, 5, terms * COLUMNS);
    memset(a, 0, (size_t)terms * sizeof *a);
    memcpy(a + before, values_of(type, 1, LIVE), LIVE * sizeof *a);
    memcpy(b + before * COLUMNS, values_of(type, 2, (int64_t)LIVE * COLUMNS),
           sizeof *b * LIVE * COLUMNS);
    return RUN("matmul", {ARG("a", tensor_of_doubles(type, SHAPE(1, terms), a)),
                          ARG("b", tensor_of_doubles(type, SHAPE(terms, COLUMNS), b)),
                          ARG("single_chain", single_chain)});
}

START_TEST(zero_terms_change_nothing_at_the_end_or_in_a_single_chain) {
    assert_same_bits(padded_product(FLOAT_TYPE, 0, 3000, false),
                     padded_product(FLOAT_TYPE, 0, 0, false));
    assert_same_bits(padded_product(FLOAT_TYPE, 77, 300, true),
                     padded_product(FLOAT_TYPE, 0, 0, true));
}
END_TEST

START_TEST(special_values_follow_ieee_and_zero_is_positive) {
    const double tiny = FLOAT_TYPE == SB_FLOAT64 ? 1e-200 : FLOAT_TYPE == SB_FLOAT16 ? 0 : 1e-30;
    const tensor *a =
        TENSOR(FLOAT_TYPE, SHAPE(4, 2), 0, -tiny, HUGE_VAL, 1, 1, HUGE_VAL, -(double)NAN, 1);
    const tensor *b = TENSOR(FLOAT_TYPE, SHAPE(2, 2), 1, -1, tiny, 0);
    const double *found =
        RESULTS("matmul",
                {ARG("a", a), ARG("b", b), ARG("bias", TENSOR(FLOAT_TYPE, SHAPE(2), -0.0, -0.0))});
    const double expected[] = {0, 0, HUGE_VAL, -HUGE_VAL, tiny * HUGE_VAL, NAN, NAN, NAN};
    for (int i = 0; i < SB_COUNT(expected); i++) {
        expect_same(found[i], expected[i], i);
    }
}
END_TEST

START_TEST(factors_of_any_type_are_converted_first) {
    enum { SIDE = 20, TERMS = 300 };
    const sb_type computed = FLOAT_TYPE == SB_FLOAT64 ? SB_FLOAT64 : SB_FLOAT32;
    const DLDataType dtype = sb_describe_type(FLOAT_TYPE)->dtype;
    for (sb_type own = SB_FLOAT16; own <= SB_FLOAT64; own++) {
        const double *x = values_of(own, 1, (int64_t)SIDE * TERMS);
        const tensor *a = tensor_of_doubles(computed, SHAPE(SIDE, TERMS), x);
        const tensor *b = tensor_of_doubles(computed, SHAPE(TERMS, SIDE), x);
        const tensor *own_a = tensor_of_doubles(own, SHAPE(SIDE, TERMS), x);
        const tensor *own_b = tensor_of_doubles(own, SHAPE(TERMS, SIDE), x);
        const tensor *expected = RUN("matmul", {ARG("a", a), ARG("b", b)}, .dtype = dtype);
        assert_same_bits(RUN("matmul", {ARG("a", own_a), ARG("b", b)}, .dtype = dtype), expected);
        assert_same_bits(RUN("matmul", {ARG("a", a), ARG("b", own_b)}, .dtype = dtype), expected);
    }
}
END_TEST

START_TEST(windows_number_their_terms_and_columns_by_rows) {
    enum { ROWS = 5, TERMS = 300, COLUMNS = 42 };
    const double *a = values_of(FLOAT_TYPE, 1, (int64_t)ROWS * TERMS),
                 *bias = values_of(FLOAT_TYPE, 3, ROWS);
    const double *b = values_of(FLOAT_TYPE, 2, (int64_t)TERMS * COLUMNS);
    const double *found =
        RESULTS("matmul_windows",
                {ARG("a", tensor_of_doubles(FLOAT_TYPE, SHAPE(ROWS, 2, 3, 5, 10), a)),
                 ARG("b", tensor_of_doubles(FLOAT_TYPE, SHAPE(2, 3, 5, 10, 2, 1, 3, 7), b)),
                 ARG("bias", tensor_of_doubles(FLOAT_TYPE, SHAPE(ROWS), bias))});
    for (int64_t i = 0; i < (int64_t)ROWS * COLUMNS; i++) {
        const double sum = add_terms(FLOAT_TYPE, a + i / COLUMNS * TERMS, b + i % COLUMNS, COLUMNS,
                                     TERMS, 512, CHAIN);
        expect_same(found[i], round_to(FLOAT_TYPE, rounded(FLOAT_TYPE, sum + bias[i / COLUMNS])),
                    i);
    }
}
END_TEST

START_TEST(integers_and_sizes_that_do_not_match_are_refused) {
    const tensor *row = TENSOR(SB_FLOAT32, SHAPE(1, 2), 1, 2),
                 *column = TENSOR(SB_FLOAT32, SHAPE(2, 1), 1, 2);
    expect_refused((request){"matmul", {ARG("a", row), ARG("b", row)}}, "terms");
    expect_refused((request){"matmul", {ARG("a", row), ARG("b", column), ARG("bias", row)}},
                   "bias");
    const tensor *integers = TENSOR(SB_INT32, SHAPE(2, 1), 1, 2);
    ck_assert_int_eq(TRY("matmul", {ARG("a", row), ARG("b", integers)}).code, SB_BAD_TYPE);
}
END_TEST

TEST_SUITE(matmul) {
    add_float_test(tests, adds_chains_in_neighbouring_pairs);
    add_float_test(tests, a_long_sum_is_near_the_exact_one);
    add_float_test(tests, zero_terms_change_nothing_at_the_end_or_in_a_single_chain);
    add_float_test(tests, special_values_follow_ieee_and_zero_is_positive);
    add_float_test(tests, factors_of_any_type_are_converted_first);
    add_float_test(tests, windows_number_their_terms_and_columns_by_rows);
    tcase_add_test(tests, integers_and_sizes_that_do_not_match_are_refused);
}
