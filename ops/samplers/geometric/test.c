#include "tests/oracle/counts.h"

enum { DRAWS = 1 << 18 };

static void log_mass(mpfr_ptr result, mpfr_srcptr k, const count_law *law) {
    EXACT(term);
    mpfr_set_d(term, -law->parameter, MPFR_RNDN);
    mpfr_log1p(term, term, MPFR_RNDN);
    mpfr_fms(result, k, term, term, MPFR_RNDN);
    mpfr_set_d(term, law->parameter, MPFR_RNDN);
    mpfr_log(term, term, MPFR_RNDN);
    mpfr_add(result, result, term, MPFR_RNDN);
}

static request asking(double p, int count) {
    return (request){"geometric", {ARG("p", p)}, .key = KEY(9), .shape = SHAPE(count)};
}

static int64_t *draw(double p, int count) {
    const request asked = asking(p, count);
    return download(run_clean(&asked));
}

/* The method changes at 2^-32. */
static const double chances[] = {0.999, 0.5, 0.3, 0.01, 1e-6, 2.4e-10, 2.3e-10, 1e-10, 0x1p-56};

START_TEST(every_p_has_the_exact_law) {
    const double p = chances[_i];
    const count_law law = {log_mass, 1, INT64_MAX, 1 / p, sqrt(1 - p) / p, p};
    expect_count_law(&law, draw(p, DRAWS), DRAWS);
}
END_TEST

START_TEST(a_sure_trial_is_the_first) {
    expect_within(RESULTS("geometric", {ARG("p", 1)}, .shape = SHAPE(999)), 999, 1, 1);
}
END_TEST

START_TEST(huge_counts_have_random_low_bits) {
    expect_random_low_bytes(draw(0x1p-56, DRAWS), DRAWS, 6);
}
END_TEST

START_TEST(neighbours_are_independent) {
    const request asked = asking(_i ? 0.1 : 1e-12, DRAWS / 4);
    expect_independent_neighbours(download_doubles(run_clean(&asked)), DRAWS / 4);
}
END_TEST

START_TEST(a_count_that_does_not_fit_is_flagged) {
    const double ends[] = {0.01, 2e-5, 4e-10, 1e-10, 0x1p-63};
    for (int i = 0; i < SB_COUNT(ends); i++) {
        ck_assert_int_gt(expect_same_counts_in_every_dtype(asking(ends[i], 1001)), 0);
    }
    request asked = asking(0x1p-64, DRAWS);
    asked.dtype = DTYPE(SB_UINT64);
    expect_likely(rate_p((double)run_accepted(&asked).bad_count, DRAWS, exp(-1)), "past 2^64");
    ck_assert_int_eq(expect_same_counts_in_every_dtype(asking(1e-30, 99)), 8L * 99);
    ck_assert_int_eq(expect_same_counts_in_every_dtype(asking(0x1p-1074, 99)), 8L * 99);
}
END_TEST

START_TEST(bad_probabilities_are_flagged) {
    const double bad[] = {NAN, 0, -0.5, 1 + 0x1p-52};
    for (int i = 0; i < SB_COUNT(bad); i++) {
        expect_bad_value((request){"geometric"}, "p", i % 2 ? 0.2 : 1e-12, bad[i]);
    }
}
END_TEST

TEST_SUITE(geometric) {
    tcase_add_loop_test(tests, every_p_has_the_exact_law, 0, SB_COUNT(chances));
    tcase_add_test(tests, a_sure_trial_is_the_first);
    tcase_add_test(tests, huge_counts_have_random_low_bits);
    tcase_add_loop_test(tests, neighbours_are_independent, 0, 2);
    tcase_add_test(tests, a_count_that_does_not_fit_is_flagged);
    tcase_add_test(tests, bad_probabilities_are_flagged);
}
