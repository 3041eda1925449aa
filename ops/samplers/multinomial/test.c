#include "tests/oracle/counts.h"

enum { ROWS = 1 << 14, COLUMNS = 4 };
#define MOST_TRIALS (INT64_C(1) << 62)

typedef struct {
    int64_t n;
    double p[COLUMNS];
} trials;

static int64_t *draw(const trials *of) {
    const tensor *p = tensor_of_doubles(SB_FLOAT64, SHAPE(COLUMNS), of->p);
    return INTEGERS("multinomial", {ARG("n", of->n), ARG("p", p)}, .key = KEY(9),
                    .shape = SHAPE(ROWS, COLUMNS));
}

/* The outcomes in a set, one bit each, together have a binomial count. */
static void expect_binomial_sum(const trials *of, const int64_t *draws, int set) {
    int64_t *sums = scratch(ROWS * sizeof *sums);
    double masses[2] = {0, 0};
    for (int column = 0; column < COLUMNS; column++) {
        masses[set >> column & 1] += of->p[column];
    }
    /* The oracle takes the rarer side, whose chance is not rounded. */
    const int side = masses[1] <= masses[0];
    for (int row = 0; row < ROWS; row++) {
        sums[row] = 0;
        for (int column = 0; column < COLUMNS; column++) {
            sums[row] += (set >> column & 1) == side ? draws[row * COLUMNS + column] : 0;
        }
    }
    if (masses[side] > 0) {
        const count_law law = binomial_count_law(of->n, masses[side] / (masses[0] + masses[1]));
        expect_count_law(&law, sums, ROWS);
    }
}

/* Both methods; a sum that is not 1; and masses that a float64 sum would lose, before and after the
 * large ones. */
static const trials cases[] = {{1, {0.1, 0.2, 0.3, 0.4}},
                               {30, {0.5, 0, 0.35, 0.15}},
                               {5000, {1, 0.001, 0.7, 0}},
                               {40, {0x1p-1074, 0x3p-1074, 0, 0x4p-1074}},
                               {MOST_TRIALS - 1, {0.25, 0.125, 0.5, 0.125}},
                               {MOST_TRIALS, {1, 1e-18, 3e-17, 2e-19}},
                               {MOST_TRIALS, {1e-18, 0.3, 0.7, 1e-17}}};

START_TEST(counts_and_their_sums_have_the_exact_law) {
    const int64_t *draws = draw(&cases[_i]);
    for (int set = 1; set < 1 << (COLUMNS - 1); set++) {
        expect_binomial_sum(&cases[_i], draws, set);
    }
}
END_TEST

START_TEST(each_row_has_its_own_n_and_no_impossible_outcome) {
    enum { LENGTH = 16, COUNT = ROWS / 4 * LENGTH };
    int64_t n[COUNT / LENGTH];
    double *p = new_doubles(COUNT);
    for (uint64_t at = 0; at < COUNT; at++) {
        const bool possible = seeded_bits(1, at) % 2 || at % LENGTH == at / LENGTH % LENGTH;
        p[at] = possible ? exp2(-200 * seeded_fraction(2, at)) : 0;
        n[at / LENGTH] = (int64_t)(seeded_bits(3, at) >> (2 + seeded_bits(4, at) % 62));
    }
    const int64_t *draws = INTEGERS(
        "multinomial", {ARG("n", tensor_of_elements(SB_INT64, SHAPE(COUNT / LENGTH), n)),
                        ARG("p", tensor_of_doubles(SB_FLOAT64, SHAPE(COUNT / LENGTH, LENGTH), p))});
    int wrong = 0;
    for (int at = 0; at < COUNT; at++) {
        n[at / LENGTH] -= draws[at];
        wrong += draws[at] < 0 || (p[at] == 0 && draws[at] != 0);
        wrong += at % LENGTH == LENGTH - 1 && n[at / LENGTH] != 0;
    }
    ck_assert_int_eq(wrong, 0);
}
END_TEST

START_TEST(rows_are_independent) {
    const int64_t *draws = draw(&(trials){100000, {0.1, 0.2, 0.3, 0.4}});
    double *firsts = new_doubles(ROWS), *seconds = new_doubles(ROWS);
    for (ptrdiff_t row = 0; row < ROWS; row++) {
        firsts[row] = (double)draws[row * COLUMNS];
        seconds[row] = (double)draws[row * COLUMNS + 1] / (100000 - firsts[row]);
    }
    expect_independent_neighbours(firsts, ROWS);
    expect_likely(independence_p(firsts + 1, seconds, ROWS - 1), "a count and the row before");
}
END_TEST

START_TEST(n_broadcasts_with_the_rows) {
    const tensor *n = TENSOR(SB_INT32, SHAPE(3), 5, 0, 9), *p = TENSOR(SB_FLOAT32, SHAPE(2), 0, 1);
    assert_same_bits(RUN("multinomial", {ARG("n", n), ARG("p", p)}),
                     TENSOR(SB_INT64, SHAPE(3, 2), 0, 5, 0, 0, 0, 9));
    expect_refused((request){"multinomial", {ARG("n", n), ARG("p", 0.5)}, .shape = SHAPE(2, 3)},
                   "n has shape [3]; needs one that broadcasts to [2]");
}
END_TEST

START_TEST(a_bad_value_flags_its_row) {
    const tensor *n = TENSOR(SB_INT64, SHAPE(7), 127, 128, -1, 3, 3, 3, 4);
    const tensor *p = TENSOR(SB_FLOAT64, SHAPE(7, 2), 1, 0, 1, 1, 1, 1, 0, 0, 1, NAN, 1.5, 0, 0, 1);
    const outcome flagged =
        RUN_ALL("multinomial", {ARG("n", n), ARG("p", p)}, .dtype = DTYPE(SB_INT8));
    ck_assert(flagged.bad_count == 5 && flagged.first_bad == 1);
    assert_same_bits(flagged.outputs[0], TENSOR(SB_INT8, SHAPE(7, 2), 127, 0, -1, -1, -1, -1, -1,
                                                -1, -1, -1, -1, -1, 0, 4));
}
END_TEST

START_TEST(every_dtype_has_the_same_counts) {
    const request asked = {"multinomial", {ARG("n", 127), ARG("p", 0.2)}, .shape = SHAPE(99, 5)};
    ck_assert_int_eq(expect_same_counts_in_every_dtype(asked), 0);
}
END_TEST

TEST_SUITE(multinomial) {
    tcase_add_loop_test(tests, counts_and_their_sums_have_the_exact_law, 0, SB_COUNT(cases));
    tcase_add_test(tests, each_row_has_its_own_n_and_no_impossible_outcome);
    tcase_add_test(tests, rows_are_independent);
    tcase_add_test(tests, n_broadcasts_with_the_rows);
    tcase_add_test(tests, a_bad_value_flags_its_row);
    tcase_add_test(tests, every_dtype_has_the_same_counts);
}
