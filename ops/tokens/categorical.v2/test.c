/* The definition in docs/tokens.md, written out plainly. ../categorical/test.c has the tests that
 * both versions share. */
#include <mpfr.h>

#include "tests/oracle/tokens.h"

static const char op[] = "categorical";

enum { GROUP = 16, GROUP_WORDS = 0, CLASS_WORDS = 2 };

static sb_key row_key(sb_key key, int64_t row) {
    return reference_block(reference_op_key(key, op), (uint64_t)row | UINT64_C(1) << 60);
}

static uint64_t word_at(sb_key key, int sub_draw, int index) {
    return reference_sub_draw_word(key, 32, (uint64_t)index, sub_draw);
}

/* The uniform is this odd number over 2^61. */
static uint64_t numerator(sb_key key, int sub_draw, int index) {
    return 2 * (word_at(key, sub_draw, index) >> 4 << 32 | word_at(key, sub_draw + 1, index)) + 1;
}

static bool leads(sb_key key, int index) {
    return word_at(key, GROUP_WORDS, index / GROUP) % GROUP == (uint64_t)index % GROUP;
}

static long double noise_of(sb_key key, int index) {
    const long double least =
        -log1pl(-0x1p-61L * numerator(key, GROUP_WORDS, index / GROUP)) / GROUP;
    const long double own = -log1pl(-0x1p-61L * numerator(key, CLASS_WORDS, index));
    return -logl(leads(key, index) ? least : least + own);
}

static double mpfr_noise_of(sb_key key, int index) {
    MPFR_DECL_INIT(least, 128);
    MPFR_DECL_INIT(own, 128);
    mpfr_set_ui_2exp(least, numerator(key, GROUP_WORDS, index / GROUP), -61, MPFR_RNDN);
    mpfr_set_ui_2exp(own, leads(key, index) ? 0 : numerator(key, CLASS_WORDS, index), -61,
                     MPFR_RNDN);
    mpfr_ui_sub(least, 1, least, MPFR_RNDN);
    mpfr_ui_sub(own, 1, own, MPFR_RNDN);
    mpfr_log(least, least, MPFR_RNDN);
    mpfr_log(own, own, MPFR_RNDN);
    mpfr_div_si(least, least, -GROUP, MPFR_RNDN);
    mpfr_sub(least, least, own, MPFR_RNDN);
    mpfr_log(least, least, MPFR_RNDN);
    return -mpfr_get_d(least, MPFR_RNDN);
}

/* Among the classes that `law` gives a chance, or without one, among all. */
static int reference_token(sb_key key, const double *logits, int classes, double temperature,
                           const double *law) {
    int best = -1;
    long double best_noise = 0;
    for (int i = 0; i < classes; i++) {
        if (law ? law[i] > 0 : isfinite(logits[i])) {
            const long double noise = noise_of(key, i);
            if (best < 0 ||
                ((long double)logits[i] - (long double)logits[best]) / (long double)temperature >
                    best_noise - noise) {
                best = i;
                best_noise = noise;
            }
        }
    }
    return best;
}

/* categorical_probs says which classes are kept, which its own test proves. */
static void expect_best_scores(const tensor *logits, filters by) {
    const int classes = (int)logits->shape.extents[1];
    request asked = filtered_request(op, logits, by);
    asked.version = 2;
    asked.key = KEY((uint64_t)classes + (uint64_t)by.top_k);
    const double *law = NULL, *values = download_doubles(logits);
    const int64_t *tokens = tokens_with_right_logprobs(asked, logits, by, &law);
    for (int row = 0; row < logits->shape.extents[0]; row++, law += classes, values += classes) {
        ck_assert_int_eq(tokens[row], reference_token(row_key(asked.key, row), values, classes,
                                                      by.temperature, law));
    }
}

START_TEST(a_draw_is_the_kept_class_with_the_best_score) {
    for_each_awkward_case(FLOAT_TYPE, expect_best_scores);
}
END_TEST

/* Each choice of filter takes another schedule on a GPU, and none drops a class that could win. */
static void expect_unfiltered_tokens(sb_type type, int rows, int classes, const double *values,
                                     double temperature) {
    const tensor *logits = tensor_of_doubles(type, SHAPE(rows, classes), values);
    const request plain = {
        op, {ARG("logits", logits), ARG("temperature", temperature)}, .version = 2};
    const tensor *drawn = run_clean(&plain);
    const argument others[] = {ARG("logprob", 1), ARG("min_p", 1e-30)};
    for (int i = 0; i < SB_COUNT(others); i++) {
        const request asked = with_argument(plain, others[i]);
        assert_same_bits(run_clean(&asked), drawn);
    }
    const int64_t *tokens = download(drawn);
    values = download_doubles(logits);
    for (int row = 0; row < rows; row++, values += classes) {
        ck_assert_int_eq(tokens[row], reference_token(row_key(plain.key, row), values, classes,
                                                      round_to(type, temperature), NULL));
    }
}

/* Logits that cancel the noise leave every class in the race, at distances on both sides of what
 * rough arithmetic can tell. */
START_TEST(a_close_race_is_decided_exactly) {
    const int lengths[] = {2, 19, 300, 2500, 20000};
    for (int i = 0; i < SB_COUNT(lengths) - !on_fast_target(); i++) {
        const int classes = lengths[i], rows = classes < 1000 ? 40 : 4;
        double *values = new_doubles((int64_t)rows * classes);
        for (int at = 0; at < rows * classes; at++) {
            const double spread = 1e-5 * pow(10, at / classes % 4);
            const long double noise = noise_of(row_key(KEY(0), at / classes), at % classes);
            values[at] = 0.75 * (spread * seeded_fraction(1, (uint64_t)at) - (double)noise);
        }
        expect_unfiltered_tokens(FLOAT_TYPE, rows, classes, values, 0.75);
    }
}
END_TEST

/* A sum in the logits' own precision would lose the noise, or overflow. */
START_TEST(huge_logits_and_extreme_temperatures_keep_their_noise) {
    const bool wide = FLOAT_TYPE == SB_FLOAT64;
    const double largest = wide ? DBL_MAX : (double)FLT_MAX,
                 tiny = wide ? DBL_MIN : (double)FLT_MIN;
    const struct {
        double base, step, temperature;
    } cases[] = {{largest, 0, 1},
                 {-largest, 0, 0.5},
                 {1e30, 0, tiny},
                 {0, tiny, tiny},
                 {-3, 1, tiny},
                 {0x1p24, 2, 3},
                 {largest, -largest / 4, largest / 2},
                 {0, 1, largest}};
    const int lengths[] = {5, 700, 9000};
    for (int i = 0; i < SB_COUNT(cases) * (SB_COUNT(lengths) - !on_fast_target()); i++) {
        const int classes = lengths[i / SB_COUNT(cases)], rows = classes < 100 ? 30 : 2;
        const int kind = i % SB_COUNT(cases);
        double *values = new_doubles((int64_t)rows * classes);
        for (int at = 0; at < rows * classes; at++) {
            values[at] = cases[kind].base + cases[kind].step * (at % 3);
        }
        expect_unfiltered_tokens(FLOAT_TYPE, rows, classes, values, cases[kind].temperature);
    }
}
END_TEST

/* A class must win just above the logit at which it ties with the first, and lose just below. */
static void expect_threshold(sb_type type, int64_t row, int index, int classes) {
    const sb_key key = row_key(KEY(0), row);
    const double tie = mpfr_noise_of(key, 0) - mpfr_noise_of(key, index);
    const int64_t full = row + 1, one = 1;
    const sb_region region = {sizeof region, 1, &full, &row, &one};
    double *values = new_doubles(classes);
    for (int above = 0; above < 2; above++) {
        for (int i = 1; i < classes; i++) {
            values[i] = -HUGE_VAL;
        }
        values[index] = tie + (2 * above - 1) * (type == SB_FLOAT64 ? 1e-9 : 4e-6);
        const tensor *logits = tensor_of_doubles(type, SHAPE(1, classes), values);
        const int64_t *token =
            download(RUN(op, {ARG("logits", logits)}, .version = 2, .region = &region));
        ck_assert_int_eq(*token, above ? index : 0);
    }
}

/* A search found these rows, whose words are within 16 of an end: one in 2^28 is. */
START_TEST(the_noise_is_right_at_both_ends_of_its_range) {
    const struct {
        int64_t row;
        int sub_draw, index;
    } cases[] = {{6729827, GROUP_WORDS, 2},
                 {40142972, GROUP_WORDS, 11},
                 {7699554, CLASS_WORDS, 2},
                 {4149405, CLASS_WORDS, 8}};
    for (int i = 0; i < SB_COUNT(cases); i++) {
        const uint64_t word =
            word_at(row_key(KEY(0), cases[i].row), cases[i].sub_draw, cases[i].index);
        ck_assert((uint32_t)(word + 16) < 32);
        const int first = cases[i].sub_draw == GROUP_WORDS ? cases[i].index * GROUP : 1;
        for (int index = first; index < first + GROUP; index++) {
            expect_threshold(FLOAT_TYPE, cases[i].row, index, index % 2 ? 200 : 3000);
            expect_threshold(FLOAT_TYPE, cases[i].row, index, index % 2 ? 3000 : 200);
        }
    }
}
END_TEST

/* One class holds 98%. The others share groups with it and with each other, and count by their
 * place in a group and by their logit. */
START_TEST(rare_classes_come_as_often_as_they_should) {
    enum { CLASSES = 600, LEVELS = 3, CELLS = LEVELS * GROUP };
    const int draws = on_fast_target() ? 400000 : 40000;
    double values[CLASSES], law[CLASSES], counts[CELLS + 1] = {0}, chances[CELLS + 1] = {0};
    for (int i = 0; i < CLASSES; i++) {
        values[i] = i == 0 ? 0 : -10 - 0.25 * (i % LEVELS);
    }
    reference_law(values, CLASSES, 1, CLASSES, law);
    for (int i = 0; i < CLASSES; i++) {
        chances[i ? i % CELLS : CELLS] += law[i];
    }
    const int64_t *tokens =
        download(RUN(op, {ARG("logits", tensor_of_doubles(SB_FLOAT32, SHAPE(CLASSES), values))},
                     .version = 2, .key = KEY(9), .shape = SHAPE(draws)));
    for (int i = 0; i < draws; i++) {
        counts[tokens[i] ? tokens[i] % CELLS : CELLS]++;
    }
    expect_likely(chi_square_p(counts, chances, CELLS + 1), "rare tokens");
}
END_TEST

/* Without filters, a GPU finds a bad row in whichever of its parts the fault lies. */
START_TEST(a_bad_logit_is_found_anywhere_in_a_long_row) {
    const int lengths[] = {1001, 8192, 70001};
    for (int i = 0; i < SB_COUNT(lengths); i++) {
        const int classes = lengths[i];
        double *values = new_doubles(5L * classes);
        values[0] = values[2 * classes - 1] = NAN;
        values[2 * classes + classes / 2] = HUGE_VAL;
        for (int at = 3 * classes; at < 5 * classes - 1; at++) {
            values[at] = -HUGE_VAL;
        }
        const tensor *logits = tensor_of_doubles(FLOAT_TYPE, SHAPE(5, classes), values);
        for (int logprob = 0; logprob < 2; logprob++) {
            const outcome result =
                RUN_ALL(op, {ARG("logits", logits), ARG("logprob", logprob)}, .version = 2);
            ck_assert(result.bad_count == 4 && result.first_bad == 0);
            assert_same_bits(result.outputs[0],
                             TENSOR(SB_INT64, SHAPE(5), -1, -1, -1, -1, classes - 1));
        }
    }
}
END_TEST

TEST_SUITE(categorical_v2) {
    add_float_test(tests, a_draw_is_the_kept_class_with_the_best_score);
    tcase_add_loop_test(tests, a_close_race_is_decided_exactly, SB_FLOAT32, SB_FLOAT64 + 1);
    tcase_add_loop_test(tests, huge_logits_and_extreme_temperatures_keep_their_noise, SB_FLOAT32,
                        SB_FLOAT64 + 1);
    tcase_add_loop_test(tests, the_noise_is_right_at_both_ends_of_its_range, SB_FLOAT32,
                        SB_FLOAT64 + 1);
    tcase_add_test(tests, rare_classes_come_as_often_as_they_should);
    add_float_test(tests, a_bad_logit_is_found_anywhere_in_a_long_row);
}
