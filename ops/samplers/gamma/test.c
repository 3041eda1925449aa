#include "tests/oracle/exact.h"
#include "tests/oracle/gammas.h"
#include "tests/oracle/normals.h"

enum { FEW_DRAWS = 1 << 9, DRAWS = 1 << 14 };

static const sampler plain = {"gamma", {"alpha", "scale"}, gamma_cdf, false};
static const sampler logarithm = {"gamma", {"alpha", "scale"}, log_gamma_cdf, true};

/* The method changes at 1. At 16 about half of the tests to accept use the series. */
START_TEST(has_the_exact_law) {
    const double alphas[] = {0.01, 0.5, 0.999, 1, 2.5, 16, 1000};
    for (int i = 0; i < SB_COUNT(alphas); i++) {
        expect_law_at(plain, FLOAT_TYPE, alphas[i], i % 2 ? 1 : 0.3);
        expect_law_at(logarithm, FLOAT_TYPE, alphas[i], i % 2 ? 7 : 1);
    }
}
END_TEST

START_TEST(the_tails_have_their_mass) {
    expect_cells_at(plain, FLOAT_TYPE, 1, 1);
    expect_cells_at(logarithm, FLOAT_TYPE, 0.1, 1);
}
END_TEST

/* The last alpha spreads its draws over just a few values. */
START_TEST(a_huge_alpha_has_the_exact_law) {
    const double epsilon = epsilon_of(FLOAT_TYPE);
    expect_law_at(plain, FLOAT_TYPE, 1e6, 1);
    expect_law_at(plain, FLOAT_TYPE, 2 / epsilon, 1);
    expect_law_at(plain, FLOAT_TYPE, 0.25 / (epsilon * epsilon), 1);
    expect_law_at(logarithm, FLOAT_TYPE, 1e-4 / (epsilon * epsilon), 1e4 * epsilon * epsilon);
}
END_TEST

START_TEST(any_scale_has_the_exact_law) {
    const double least = smallest_value(FLOAT_TYPE), most = largest_value(FLOAT_TYPE);
    expect_law_at(plain, FLOAT_TYPE, 0.002, most);
    expect_law_at(plain, FLOAT_TYPE, 0.9, most);
    expect_law_at(plain, FLOAT_TYPE, 1000, least);
    expect_law_at(logarithm, FLOAT_TYPE, 0.9, most);
    expect_law_at(logarithm, FLOAT_TYPE, 0.9, least);
}
END_TEST

/* At the last alpha, which is subnormal, most logarithms are past the finite range. */
START_TEST(a_tiny_alpha_has_its_logarithm) {
    const double *logs = draw_from(logarithm, FLOAT_TYPE, (double[]){1e-15, 1}, DRAWS);
    expect_within(logs, DRAWS, -1e17, 0);
    ck_assert_double_eq_tol(mean_of(logs, DRAWS), -1e15, 4e13);
    expect_law_at(logarithm, FLOAT_TYPE, 1e-15, 1);
    expect_law_at(logarithm, FLOAT_TYPE, 0.25 / largest_value(FLOAT_TYPE), 1);
}
END_TEST

START_TEST(extremes_stay_in_range) {
    const sb_type type = FLOAT_TYPE;
    const double tiny = smallest_value(compute_type(type)),
                 huge = largest_value(compute_type(type));
    const double least = smallest_value(type), most = largest_value(type);
    const double cases[][4] = {/* alpha, scale, every draw, its logarithm */
                               {tiny, 1, least, -most},
                               {tiny, huge, least, -most},
                               {huge, 1, most, log(huge)},
                               {huge, huge, most, 2 * log(huge)}};
    for (int i = 0; i < SB_COUNT(cases); i++) {
        double values[] = {cases[i][0], cases[i][1]};
        expect_within(draw_from(plain, type, values, FEW_DRAWS), FEW_DRAWS, cases[i][2],
                      cases[i][2]);
        const double *logs = draw_from(logarithm, type, values, FEW_DRAWS);
        expect_within(logs, FEW_DRAWS, logs[0], logs[0]);
        expect_near(type, logs[0], cases[i][3], tiny == values[0] ? 0 : ulp_at(type, logs[0]),
                    "log", i);
    }
    expect_within(draw_from(plain, type, (double[]){1e-15, 1}, DRAWS), DRAWS, least, least);
}
END_TEST

/* One try as the paper writes it: accept if ln u < z^2 / 2 + d (1 - v + ln v). Returns the margin
 * by which it does, and the proposal d v. */
static double textbook_try(long double raised, double z, long double u, long double *proposal) {
    EXACT(d);
    EXACT(v);
    EXACT(bound);
    mpfr_set_ld(d, 3 * raised, MPFR_RNDN);
    mpfr_sub_ui(d, d, 1, MPFR_RNDN);
    mpfr_div_ui(d, d, 3, MPFR_RNDN);
    mpfr_rec_sqrt(v, d, MPFR_RNDN);
    mpfr_mul_d(v, v, z, MPFR_RNDN);
    mpfr_div_ui(v, v, 3, MPFR_RNDN);
    mpfr_add_ui(v, v, 1, MPFR_RNDN);
    mpfr_pow_ui(v, v, 3, MPFR_RNDN);
    mpfr_log(bound, v, MPFR_RNDN);
    mpfr_sub(bound, bound, v, MPFR_RNDN);
    mpfr_add_ui(bound, bound, 1, MPFR_RNDN);
    mpfr_mul(bound, bound, d, MPFR_RNDN);
    mpfr_mul(v, v, d, MPFR_RNDN);
    *proposal = mpfr_get_ld(v, MPFR_RNDN);
    return (double)(mpfr_get_ld(bound, MPFR_RNDN) + (long double)z * (long double)z / 2 - logl(u));
}

static uint64_t first_word(sb_key key, int bits, uint64_t element) {
    const uint64_t per_block = 128 / (uint64_t)bits, sub_draw = UINT64_C(1) << 60;
    const sb_key block = reference_block(key, sub_draw | element / per_block);
    const uint32_t *at = &block.words[element % per_block * (uint64_t)bits / 32];
    return bits == 32 ? at[0] : at[0] | (uint64_t)at[1] << 32;
}

static void expect_textbook_draw(sb_type type, double alpha, double found, uint64_t element) {
    const sb_key key = reference_op_key(KEY(3), "gamma");
    const int bits = word_bits(type);
    const long double raised = (long double)alpha + (alpha < 1);
    normal_draw normal = reference_normal(key, bits, element);
    uint64_t word = first_word(key, bits, element);
    for (int attempt = 1;; attempt++) {
        long double body;
        const double margin = textbook_try(raised, normal.z, ldexpl(word + 0.5L, -bits), &body);
        if (margin > 0) {
            /* The normal's error moves the body, and through the margin the fade. */
            const double exact = (double)body * (alpha < 1 ? exp(-margin / alpha) : 1);
            const double moved = normal.tolerance / cbrt((double)body * sqrt((double)raised));
            const double faded = alpha < 1 ? (moved + epsilon_of(type) * 3 * margin) / alpha : 0;
            const double slack = exact * (2 * moved + faded + (bits == 64) * epsilon_of(type) / 2);
            expect_near(type, found, exact, slack, "draw", (int64_t)element);
            return;
        }
        double pair[2];
        exact_normal_pair(bits, reference_retry_word(key, bits, element, attempt, 0),
                          reference_retry_word(key, bits, element, attempt, 1), pair);
        normal = (normal_draw){pair[0], normal_pair_tolerance(bits, pair)};
        word = reference_retry_word(key, bits, element, attempt, 2);
    }
}

/* For a large alpha this leaves little more than one rounding. */
START_TEST(each_draw_is_the_papers) {
    const double alphas[] = {0.25, 0.875, 1, 5, 0x1.8p23, 0x1p40};
    for (int i = 0; i < SB_COUNT(alphas); i++) {
        const double *draws = RESULTS("gamma", {ARG("alpha", alphas[i])}, .key = KEY(3),
                                      .dtype = DTYPE(FLOAT_TYPE), .shape = SHAPE(FEW_DRAWS));
        for (uint64_t element = 0; element < FEW_DRAWS; element++) {
            expect_textbook_draw(FLOAT_TYPE, alphas[i], draws[element], element);
        }
    }
}
END_TEST

START_TEST(each_element_keeps_its_own_alpha) {
    expect_mixed_laws(plain, FLOAT_TYPE, (const double[]){0.25, 1, 40}, 2);
}
END_TEST

START_TEST(bad_parameters_are_flagged) {
    expect_positive_parameters(plain, FLOAT_TYPE);
    expect_positive_parameters(logarithm, FLOAT_TYPE);
}
END_TEST

TEST_SUITE(gamma) {
    add_float_test(tests, has_the_exact_law);
    add_wide_float_test(tests, the_tails_have_their_mass);
    add_wide_float_test(tests, a_huge_alpha_has_the_exact_law);
    add_wide_float_test(tests, any_scale_has_the_exact_law);
    add_wide_float_test(tests, a_tiny_alpha_has_its_logarithm);
    add_float_test(tests, extremes_stay_in_range);
    add_wide_float_test(tests, each_draw_is_the_papers);
    add_wide_float_test(tests, each_element_keeps_its_own_alpha);
    add_float_test(tests, bad_parameters_are_flagged);
}
