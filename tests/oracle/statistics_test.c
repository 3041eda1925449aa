/* Each statistic accepts a right sample and rejects one with a small planted fault. */
#include "statistics.h"

#include <math.h>

#include "formats.h"
#include "streams.h"
#include "tests/support/support.h"

enum { DRAWS = 1 << 15, CELLS = 16 };

static double sample[DRAWS], other[DRAWS];

/* Uniform on [1, 2), with `share` of it moved to the middle. */
static double *uniform_with_pile(sb_type type, double share) {
    for (uint64_t i = 0; i < DRAWS; i++) {
        sample[i] = round_to(type, seeded_fraction(1, i) < share ? 1.5 : 1 + seeded_fraction(2, i));
    }
    return sample;
}

static double uniform_cdf(long double x, const void *unused) {
    (void)unused;
    return (double)(x - 1);
}

START_TEST(kolmogorov_finds_a_pile) {
    const sb_type type = (sb_type)_i;
    ck_assert(kolmogorov_p(uniform_with_pile(type, 0), DRAWS, type, uniform_cdf, NULL) > 0.01);
    ck_assert(kolmogorov_p(uniform_with_pile(type, 0.04), DRAWS, type, uniform_cdf, NULL) <
              SIGNIFICANCE);
    ck_assert(kolmogorov_p(uniform_with_pile(type, 1), DRAWS, type, uniform_cdf, NULL) <
              SIGNIFICANCE);
}
END_TEST

START_TEST(chi_square_finds_a_pile) {
    double counts[CELLS] = {0}, probabilities[CELLS];
    uniform_with_pile(SB_FLOAT64, _i ? 0.02 : 0);
    for (int i = 0; i < DRAWS; i++) {
        counts[(int)((sample[i] - 1) * CELLS)]++;
        probabilities[i % CELLS] = 1.0 / CELLS;
    }
    const double p = chi_square_p(counts, probabilities, CELLS);
    ck_assert(_i ? p < SIGNIFICANCE : p > 0.01);
}
END_TEST

/* With two degrees of freedom, the tail beyond s is e^(-s / 2). Here s is 4. */
START_TEST(chi_square_has_its_law) {
    const double p = chi_square_p((double[]){60, 20, 20}, (double[]){0.5, 0.25, 0.25}, 3);
    ck_assert_double_eq_tol(p, exp(-2), 1e-12);
}
END_TEST

START_TEST(independence_finds_a_few_copies) {
    uniform_with_pile(SB_FLOAT64, 0);
    for (uint64_t i = 0; i < DRAWS; i++) {
        other[i] = _i && i % 32 == 0 ? sample[i] : 1 + seeded_fraction(3, i);
    }
    const double p = independence_p(sample, other, DRAWS);
    ck_assert(_i ? p < SIGNIFICANCE : p > 0.01);
}
END_TEST

START_TEST(rate_finds_a_bias) {
    ck_assert(rate_p(10100, 1e5, 0.1) > 0.01);
    ck_assert(rate_p(10600, 1e5, 0.1) < SIGNIFICANCE && rate_p(9400, 1e5, 0.1) < SIGNIFICANCE);
    ck_assert(rate_p(0, 1e5, 0) > 0.01 && rate_p(1, 1e5, 0) < SIGNIFICANCE);
}
END_TEST

TEST_SUITE(statistics) {
    tcase_add_loop_test(tests, kolmogorov_finds_a_pile, SB_FLOAT16, SB_FLOAT64 + 1);
    tcase_add_loop_test(tests, chi_square_finds_a_pile, 0, 2);
    tcase_add_test(tests, chi_square_has_its_law);
    tcase_add_loop_test(tests, independence_finds_a_few_copies, 0, 2);
    tcase_add_test(tests, rate_finds_a_bias);
}
