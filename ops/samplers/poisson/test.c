#include "../poisson_law.h"
#include "tests/oracle/hats.h"

enum { DRAWS = 1 << 16, MANY_DRAWS = 1 << 20 };

static void log_mass(mpfr_ptr result, mpfr_srcptr k, const count_law *law) {
    mpfr_set_d(result, law->parameter, MPFR_RNDN);
    mpfr_log(result, result, MPFR_RNDN);
    mpfr_mul(result, result, k, MPFR_RNDN);
    mpfr_sub_d(result, result, law->parameter, MPFR_RNDN);
    subtract_log_factorial(result, k);
}

static count_law law_of(double rate) {
    return (count_law){log_mass, 0, INT64_MAX, rate, sqrt(rate), rate};
}

static int64_t *draw(double rate, int count) {
    return INTEGERS("poisson", {ARG("rate", rate)}, .key = KEY(7), .shape = SHAPE(count));
}

/* The method changes at 10, and the form of the deviance at 2^16. */
static const double rates[] = {0.001, 0.5,    3,       9.999, 10,   14.04,      47.3,
                               1000,  0x1p16, 65536.5, 1e10,  1e15, 0x1p53 + 2, 0x1p62};

START_TEST(every_rate_has_the_exact_law) {
    const count_law law = law_of(rates[_i]);
    expect_count_law(&law, draw(rates[_i], DRAWS), DRAWS);
}
END_TEST

/* These reach masses of 1e-5, and tell a rate from one that is 1% off. */
START_TEST(tails_have_the_exact_law) {
    const double rate = _i ? 10 : 4;
    const count_law law = law_of(rate), biased = law_of(rate * 1.01);
    const int64_t *draws = draw(rate, MANY_DRAWS);
    expect_count_law(&law, draws, MANY_DRAWS);
    ck_assert_double_lt(count_law_p(&biased, draws, MANY_DRAWS), SIGNIFICANCE);
}
END_TEST

START_TEST(the_mass_is_exact) {
    for (int i = 0; i < SB_COUNT(rates); i++) {
        const count_law law = law_of(rates[i]);
        const count_hat hat = poisson_of(rates[i]).hat;
        for (int step = -20; rates[i] >= SMALLEST_HAT_MEAN && step <= 20; step++) {
            const proposal at = proposal_at(&hat, fmax(step * ceil(law.deviation / 4), -hat.whole));
            expect_exact_mass(&law, at, poisson_mass(at.k, rates[i], at.excess));
        }
    }
}
END_TEST

START_TEST(the_hat_and_the_squeeze_hold) {
    for (int i = 0; i < 3000; i++) {
        const double rate = i < 2800 ? 10 + i * 0.02 : exp2(6 + (i - 2800) * 0.28);
        const poisson_law law = poisson_of(rate);
        const count_hat hat = law.hat;
        const double step = offset_step(sqrt(rate));
        for (int steps = -(int)(8 * sqrt(rate) / step); steps * step < 24 * sqrt(rate); steps++) {
            const proposal at = proposal_at(&hat, fmax(steps * step, -hat.whole));
            const count_mass mass = poisson_mass(at.k, rate, at.excess);
            expect_under_hat(&hat, at, mass);
            for (int below = 0; below < 2; below++) {
                const proposal beside = beside_mass(&hat, at, mass, below);
                expect_verdict(&hat, beside, mass, below, squeeze_poisson(&law, beside));
            }
        }
    }
}
END_TEST

START_TEST(a_vanishing_rate_gives_zeros) {
    const double tiny[] = {0, -0.0, 0x1p-1074, 1e-30};
    for (int i = 0; i < SB_COUNT(tiny); i++) {
        expect_within(RESULTS("poisson", {ARG("rate", tiny[i])}, .shape = SHAPE(999)), 999, 0, 0);
    }
}
END_TEST

START_TEST(a_huge_rate_keeps_its_variance_and_low_bits) {
    const double *draws = RESULTS("poisson", {ARG("rate", 1e10)}, .shape = SHAPE(DRAWS));
    ck_assert_double_eq_tol(mean_of(draws, DRAWS), 1e10, 2000);
    ck_assert_double_eq_tol(deviation_of(draws, DRAWS), 1e5, 1400);
    expect_random_low_bytes(draw(0x1p62, DRAWS), DRAWS, 3);
}
END_TEST

START_TEST(each_element_keeps_its_own_rate) {
    enum { KINDS = 4 };
    const double kinds[KINDS] = {2, 12, 90, 1e12};
    double *given = new_doubles(DRAWS);
    for (uint64_t i = 0; i < DRAWS; i++) {
        given[i] = kinds[seeded_bits(1, i) % KINDS];
    }
    const tensor *mixed =
        RUN("poisson", {ARG("rate", tensor_of_doubles(SB_FLOAT64, SHAPE(DRAWS), given))},
            .key = KEY(7));
    const int64_t *found = download(mixed);
    expect_independent_neighbours(download_doubles(mixed), DRAWS);
    for (int kind = 0; kind < KINDS; kind++) {
        const int64_t *alone = draw(kinds[kind], DRAWS);
        int differences = 0;
        for (int i = 0; i < DRAWS; i++) {
            differences += given[i] == kinds[kind] && found[i] != alone[i];
        }
        ck_assert_int_eq(differences, 0);
    }
}
END_TEST

START_TEST(neighbours_are_independent) {
    expect_independent_neighbours(
        RESULTS("poisson", {ARG("rate", _i ? 20 : 5)}, .shape = SHAPE(DRAWS)), DRAWS);
}
END_TEST

START_TEST(a_first_word_foresees_its_try) {
    int settled_count = 0;
    for (uint64_t i = 0; i < MANY_DRAWS; i++) {
        const double mean = 10 * exp2(seeded_fraction(4, i) * (i % 4 ? 3 : 40));
        const poisson_law law = poisson_of(mean);
        const uint64_t word = seeded_bits(5, i);
        uint64_t foreseen = 0, count = 0;
        bool settled = false;
        const bool accepts = foresee_poisson_hat(&law, word, &foreseen, &settled);
        settled_count += settled;
        for (uint64_t top = 0; top < 2 && settled; top++) {
            if (try_poisson(&law, (uint64_t[]){word, -top}, &count) != accepts ||
                count != foreseen) {
                ck_abort_msg("mean %.17g: draw %d is foreseen wrongly", mean, (int)i);
            }
        }
    }
    ck_assert_int_gt(settled_count, MANY_DRAWS - MANY_DRAWS / 50);
}
END_TEST

START_TEST(a_count_that_does_not_fit_is_flagged) {
    const double ends[] = {127, 255, 32767, 65535, 0x1p31, 0x1p32};
    for (int i = 0; i < SB_COUNT(ends); i++) {
        const request asked = {"poisson", {ARG("rate", ends[i])}, .shape = SHAPE(1001)};
        ck_assert_int_gt(expect_same_counts_in_every_dtype(asked), 0);
    }
}
END_TEST

START_TEST(bad_rates_are_flagged) {
    const double bad[] = {NAN, -1e-300, INFINITY, 0x1.0000000000001p62};
    for (int i = 0; i < SB_COUNT(bad); i++) {
        expect_bad_value((request){"poisson"}, "rate", i % 2 ? 3 : 30, bad[i]);
    }
}
END_TEST

TEST_SUITE(poisson) {
    tcase_add_loop_test(tests, every_rate_has_the_exact_law, 0, SB_COUNT(rates));
    tcase_add_loop_test(tests, tails_have_the_exact_law, 0, 2);
    tcase_add_test(tests, the_mass_is_exact);
    tcase_add_test(tests, the_hat_and_the_squeeze_hold);
    tcase_add_test(tests, a_vanishing_rate_gives_zeros);
    tcase_add_test(tests, a_huge_rate_keeps_its_variance_and_low_bits);
    tcase_add_test(tests, each_element_keeps_its_own_rate);
    tcase_add_loop_test(tests, neighbours_are_independent, 0, 2);
    tcase_add_test(tests, a_first_word_foresees_its_try);
    tcase_add_test(tests, a_count_that_does_not_fit_is_flagged);
    tcase_add_test(tests, bad_rates_are_flagged);
}
