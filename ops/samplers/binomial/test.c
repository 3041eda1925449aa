#include "../binomial_law.h"
#include "tests/oracle/hats.h"

enum { DRAWS = 1 << 16, MANY_DRAWS = 1 << 19 };
#define MOST_TRIALS (INT64_C(1) << 62)

typedef struct {
    int64_t n;
    double p;
} trials;

static count_law law_of(trials of) {
    return binomial_count_law(of.n, of.p);
}

static int64_t *draw(trials of, int count) {
    return INTEGERS("binomial", {ARG("n", of.n), ARG("p", of.p)}, .key = KEY(8),
                    .shape = SHAPE(count));
}

/* The method changes where the rarer outcome's mean is 10, and the form of each outcome's deviance
 * where its mean is 2^16. */
static const trials cases[] = {{1, 0.9},
                               {5, 0.5},
                               {19, 0.5},
                               {20, 0.5},
                               {21, 0.51},
                               {1000, 0.00999},
                               {1000, 0.01001},
                               {1000, 0.3},
                               {1000, 0.995},
                               {131072, 0.5},
                               {131073, 0.499},
                               {131075, 0.5},
                               {16000000, 3.1444753e-10},
                               {1000000000000, 1 - 3e-11},
                               {MOST_TRIALS, 1e-18},
                               {MOST_TRIALS, 1e-17},
                               {MOST_TRIALS - 1025, 1.0 / 3},
                               {MOST_TRIALS, 0.75}};

START_TEST(all_trials_have_the_exact_law) {
    const count_law law = law_of(cases[_i]);
    expect_count_law(&law, draw(cases[_i], DRAWS), DRAWS);
}
END_TEST

/* These reach masses of 2e-5, and tell a p from one that is 1% off. */
START_TEST(tails_have_the_exact_law) {
    const trials of = {_i ? 25 : 12, 0.4};
    const count_law law = law_of(of), biased = law_of((trials){of.n, of.p * 1.01});
    const int64_t *draws = draw(of, MANY_DRAWS);
    expect_count_law(&law, draws, MANY_DRAWS);
    ck_assert_double_lt(count_law_p(&biased, draws, MANY_DRAWS), SIGNIFICANCE);
}
END_TEST

/* The count nearest to that offset, of those from 0 to n. */
static proposal possible_at(const binomial_law *law, double offset) {
    const double whole = law->hat.whole;
    return proposal_at(&law->hat,
                       fmin(fmax(floor(law->hat.rest) + offset, -whole), law->trials - whole));
}

START_TEST(the_mass_is_exact) {
    for (int i = 0; i < SB_COUNT(cases); i++) {
        const binomial_law ours = binomial_of((uint64_t)cases[i].n, cases[i].p);
        const count_law law = law_of((trials){cases[i].n, ours.p});
        for (int step = -12; ours.mean >= SMALLEST_HAT_MEAN && step <= 12; step++) {
            const proposal at = possible_at(&ours, step * ceil(law.deviation / 2));
            expect_exact_mass(&law, at, binomial_mass(&ours, at));
        }
    }
}
END_TEST

START_TEST(the_hat_and_the_squeeze_hold) {
    for (uint64_t i = 0; i < 4000; i++) {
        const double mean = 10 * exp2(seeded_fraction(1, i) * (i % 16 ? 2 : 44));
        const double p = i % 4 ? 0.001 + 0.499 * seeded_fraction(2, i) : i % 8 ? 0.5 : 0x1p-14;
        const binomial_law law = binomial_of((uint64_t)ceil(mean / p), p);
        const double step = offset_step(sqrt(mean));
        for (int steps = -(int)(6 * sqrt(mean) / step); steps * step < 20 * sqrt(mean); steps++) {
            const proposal at = possible_at(&law, steps * step);
            const count_mass mass = binomial_mass(&law, at);
            expect_under_hat(&law.hat, at, mass);
            for (int below = 0; below < 2; below++) {
                const proposal beside = beside_mass(&law.hat, at, mass, below);
                expect_verdict(&law.hat, beside, mass, below, squeeze_binomial(&law, beside));
            }
        }
    }
}
END_TEST

START_TEST(sure_outcomes_are_exact) {
    const trials sure[] = {{0, 0.5}, {0, 1}, {7, 0}, {7, 1}, {MOST_TRIALS - 1, 1}, {99, 0x1p-1074}};
    for (int i = 0; i < SB_COUNT(sure); i++) {
        const int64_t *draws = draw(sure[i], 99);
        for (int j = 0; j < 99; j++) {
            ck_assert_int_eq(draws[j], sure[i].p == 1 ? sure[i].n : 0);
        }
    }
}
END_TEST

START_TEST(few_successes_have_their_mean) {
    const double *one = RESULTS("binomial", {ARG("n", 1), ARG("p", 0.9)}, .shape = SHAPE(DRAWS));
    const double *rare = RESULTS("binomial", {ARG("n", 16000000), ARG("p", 3.1444753e-10)},
                                 .shape = SHAPE(MANY_DRAWS));
    ck_assert_double_eq_tol(mean_of(one, DRAWS), 0.9, 0.006);
    ck_assert_double_eq_tol(mean_of(rare, MANY_DRAWS), 0.00503116, 0.0005);
}
END_TEST

START_TEST(huge_counts_have_random_low_bits) {
    expect_random_low_bytes(draw((trials){MOST_TRIALS, _i ? 0.3 : 0.9}, DRAWS), DRAWS, 3);
}
END_TEST

START_TEST(each_element_keeps_its_own_p) {
    double *p = new_doubles(DRAWS);
    for (uint64_t i = 0; i < DRAWS; i++) {
        p[i] = seeded_fraction(3, i);
    }
    double *z = RESULTS("binomial",
                        {ARG("n", 1000), ARG("p", tensor_of_doubles(SB_FLOAT64, SHAPE(DRAWS), p))});
    for (int i = 0; i < DRAWS; i++) {
        z[i] = (z[i] - 1000 * p[i]) / sqrt(1000 * p[i] * (1 - p[i]));
    }
    ck_assert_double_eq_tol(mean_of(z, DRAWS), 0, 0.02);
    ck_assert_double_eq_tol(deviation_of(z, DRAWS), 1, 0.02);
    expect_independent_neighbours(z, DRAWS);
}
END_TEST

START_TEST(a_first_word_foresees_its_try) {
    int settled_count = 0;
    for (uint64_t i = 0; i < MANY_DRAWS; i++) {
        const double mean = 10 * exp2(seeded_fraction(4, i) * (i % 4 ? 3 : 40));
        const binomial_law law = binomial_of((uint64_t)(mean * 4) + 1, 0.25);
        const uint64_t word = seeded_bits(5, i);
        uint64_t foreseen = 0, count = 0;
        bool settled = false;
        const bool accepts = foresee_binomial_hat(&law, word, &foreseen, &settled);
        settled_count += settled;
        for (uint64_t top = 0; top < 2 && settled; top++) {
            if (try_binomial(&law, (uint64_t[]){word, -top}, &count) != accepts ||
                count != foreseen) {
                ck_abort_msg("mean %.17g: draw %d is foreseen wrongly", mean, (int)i);
            }
        }
    }
    ck_assert_int_gt(settled_count, MANY_DRAWS - MANY_DRAWS / 50);
}
END_TEST

START_TEST(a_count_that_does_not_fit_is_flagged) {
    const trials ends[] = {{130, 0.98}, {510, 0.5}, {131070, 0.5}, {INT64_C(1) << 33, 0.5}};
    for (int i = 0; i < SB_COUNT(ends); i++) {
        const request asked = {
            "binomial", {ARG("n", ends[i].n), ARG("p", ends[i].p)}, .shape = SHAPE(1001)};
        ck_assert_int_gt(expect_same_counts_in_every_dtype(asked), 0);
    }
}
END_TEST

START_TEST(bad_parameters_are_flagged) {
    const request asked = {"binomial", {ARG("n", 50), ARG("p", 0.5)}};
    expect_bad_value(asked, "p", 0.5, NAN);
    expect_bad_value(asked, "p", 0.1, -1e-300);
    expect_bad_value(asked, "p", 0.9, 1 + 0x1p-52);
    expect_refused(with_argument(asked, (argument)ARG("n", -1)), "n is -1");
    expect_refused(with_argument(asked, (argument)ARG("n", UINT64_MAX)), "2^62");
    ck_assert_int_eq(TRY("binomial", {ARG("n", 2.5), ARG("p", 0.5)}).code, SB_BAD_TYPE);

    const tensor *n = TENSOR(SB_UINT64, SHAPE(3), 0x1p62, 0x1.1p62, 0x1p63);
    const outcome flagged = RUN_ALL("binomial", {ARG("n", n), ARG("p", 1)});
    const int64_t *found = download(flagged.outputs[0]);
    ck_assert(flagged.bad_count == 2 && flagged.first_bad == 1);
    ck_assert(found[0] == MOST_TRIALS && found[1] == -1 && found[2] == -1);
}
END_TEST

TEST_SUITE(binomial) {
    tcase_add_loop_test(tests, all_trials_have_the_exact_law, 0, SB_COUNT(cases));
    tcase_add_loop_test(tests, tails_have_the_exact_law, 0, 2);
    tcase_add_test(tests, the_mass_is_exact);
    tcase_add_test(tests, the_hat_and_the_squeeze_hold);
    tcase_add_test(tests, sure_outcomes_are_exact);
    tcase_add_test(tests, few_successes_have_their_mean);
    tcase_add_loop_test(tests, huge_counts_have_random_low_bits, 0, 2);
    tcase_add_test(tests, each_element_keeps_its_own_p);
    tcase_add_test(tests, a_first_word_foresees_its_try);
    tcase_add_test(tests, a_count_that_does_not_fit_is_flagged);
    tcase_add_test(tests, bad_parameters_are_flagged);
}
