#include "tests/oracle/counts.h"
#include "tests/oracle/gamma_cdfs.h"

enum { DRAWS = 1 << 16, MANY_DRAWS = 1 << 19, CELLS = 48 };

typedef struct {
    double n, p;
} successes;

static int64_t *draw(successes of, int count) {
    return INTEGERS("negative_binomial", {ARG("n", of.n), ARG("p", of.p)}, .key = KEY(4),
                    .shape = SHAPE(count));
}

/* The mass at 0 is p^n, and that at k + 1 is that at k times (1 - p) (n + k) / (k + 1). Counts are
 * joined into cells of about equal mass, and of less towards the far tail. */
static double law_p(successes of, const int64_t *draws, int count) {
    double counts[CELLS + 1] = {0}, masses[CELLS + 1] = {0}, left = 1;
    int64_t ends[CELLS] = {0}, k = 0;
    int cells = 0;
    EXACT(mass);
    EXACT(n);
    mpfr_set_d(mass, of.p, MPFR_RNDN);
    mpfr_set_d(n, of.n, MPFR_RNDN);
    mpfr_pow(mass, mass, n, MPFR_RNDN);
    while (cells < CELLS && left * count > 100) {
        for (; masses[cells] < fmin(1.0 / 32, left / 2); ends[cells] = ++k) {
            masses[cells] += mpfr_get_d(mass, MPFR_RNDN);
            mpfr_mul_d(mass, mass, (1 - of.p) * (of.n + (double)k) / (double)(k + 1), MPFR_RNDN);
        }
        left -= masses[cells++];
    }
    masses[cells] = left;
    for (int i = 0; i < count; i++) {
        int cell = 0;
        while (cell < cells && draws[i] >= ends[cell]) {
            cell++;
        }
        counts[cell]++;
    }
    return chi_square_p(counts, masses, cells + 1);
}

/* The gamma's method changes at an n of 1, and Poisson's at a rate of 10. */
static const successes cases[] = {{0.01, 0.001}, {0.999, 0.3}, {1, 0.3},         {2.5, 0.8},
                                  {40, 0.8},     {300, 0.2},   {1e12, 1 - 2e-11}};

START_TEST(has_the_exact_law) {
    expect_likely(law_p(cases[_i], draw(cases[_i], DRAWS), DRAWS), "the counts");
}
END_TEST

/* Rates lie on both sides of 10, where a retry that redrew the rate would favour the small ones. */
START_TEST(rejection_keeps_the_law) {
    const int64_t *draws = draw((successes){2, 0.15}, MANY_DRAWS);
    expect_likely(law_p((successes){2, 0.15}, draws, MANY_DRAWS), "the counts");
    ck_assert_double_lt(law_p((successes){2, 0.152}, draws, MANY_DRAWS), SIGNIFICANCE);
}
END_TEST

/* Poisson's spread is then a billionth of the gamma's. */
START_TEST(huge_counts_are_gamma_variates_with_random_low_bits) {
    const int64_t *draws = draw((successes){3, 0x1p-56}, DRAWS);
    double *rounded = new_doubles(DRAWS);
    for (int i = 0; i < DRAWS; i++) {
        rounded[i] = (double)draws[i];
    }
    expect_random_low_bytes(draws, DRAWS, 3);
    expect_independent_neighbours(rounded, DRAWS);
    expect_likely(kolmogorov_p(rounded, DRAWS, SB_FLOAT64, gamma_cdf, (double[]){3, 0x1p56}),
                  "the counts");
}
END_TEST

START_TEST(sure_outcomes_are_zero) {
    const successes sure[] = {{5, 1}, {DBL_MAX, 1}, {0x1p-1074, 0.5}, {1e-30, 0x1p-1074}};
    for (int i = 0; i < SB_COUNT(sure); i++) {
        ck_assert_mem_eq(draw(sure[i], 99), (int64_t[99]){0}, sizeof(int64_t[99]));
    }
}
END_TEST

START_TEST(a_count_that_does_not_fit_is_flagged) {
    const double chances[] = {0.01, 0x1p-15, 0x1p-31, 0x1p-61};
    for (int i = 0; i < SB_COUNT(chances); i++) {
        const request asked = {
            "negative_binomial", {ARG("n", 2), ARG("p", chances[i])}, .shape = SHAPE(1001)};
        ck_assert_int_gt(expect_same_counts_in_every_dtype(asked), 0);
    }
    const outcome endless =
        RUN_ALL("negative_binomial", {ARG("n", 1e300), ARG("p", 1e-300)}, .shape = SHAPE(9));
    ck_assert_int_eq(endless.bad_count, 9);
}
END_TEST

START_TEST(bad_parameters_are_flagged) {
    const request asked = {"negative_binomial", {ARG("n", 5), ARG("p", 0.5)}};
    expect_bad_value(asked, "n", 5, NAN);
    expect_bad_value(asked, "n", 0.5, 0);
    expect_bad_value(asked, "n", 50, INFINITY);
    expect_bad_value(asked, "p", 0.5, NAN);
    expect_bad_value(asked, "p", 0.1, 0);
    expect_bad_value(asked, "p", 0.9, 1 + 0x1p-52);
}
END_TEST

TEST_SUITE(negative_binomial) {
    tcase_add_loop_test(tests, has_the_exact_law, 0, SB_COUNT(cases));
    tcase_add_test(tests, rejection_keeps_the_law);
    tcase_add_test(tests, huge_counts_are_gamma_variates_with_random_low_bits);
    tcase_add_test(tests, sure_outcomes_are_zero);
    tcase_add_test(tests, a_count_that_does_not_fit_is_flagged);
    tcase_add_test(tests, bad_parameters_are_flagged);
}
