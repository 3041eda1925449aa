#include "tests/oracle/tokens.h"

static const char op[] = "categorical";

/* But for the first, these tests are of both versions, and the second has more of its own. */
#define add_test_of_versions(tests, test) tcase_add_loop_test(tests, test, 0, 8)
#define TYPE ((sb_type)(SB_FLOAT16 + _i % 4))
#define VERSION_OF_TEST ((uint32_t)(1 + _i / 4))

/* categorical_probs gives the law, which its own test proves, and Random123 the uniform. */
static void expect_inversion(const tensor *logits, filters by) {
    const int classes = (int)logits->shape.extents[1];
    request asked = filtered_request(op, logits, by);
    asked.version = 1;
    asked.key = KEY((uint64_t)classes + (uint64_t)by.top_k);
    const double *law = NULL;
    const int64_t *tokens = tokens_with_right_logprobs(asked, logits, by, &law);
    const double slack = 16 * epsilon_of(compute_type(logits->type)) + classes * 0x1p-50;
    for (int row = 0; row < logits->shape.extents[0]; row++, law += classes) {
        const uint64_t word =
            reference_word(reference_op_key(asked.key, op), 64, 2 * (uint64_t)row);
        double rest = ldexp((double)word, -64);
        for (int i = 0; i < tokens[row]; i++) {
            rest -= law[i];
        }
        ck_assert(rest > -slack && rest < law[tokens[row]] + slack);
    }
}

START_TEST(a_draw_inverts_the_law) {
    for_each_awkward_case(FLOAT_TYPE, expect_inversion);
}
END_TEST

static void expect_frequencies(const tensor *drawn, const double *law, int classes) {
    const int64_t *tokens = download(drawn);
    double *counts = new_doubles(classes), *kept = new_doubles(classes);
    for (int64_t i = 0; i < drawn->count; i++) {
        counts[tokens[i]]++;
    }
    int cells = 0;
    for (int i = 0; i < classes; i++) {
        ck_assert(law[i] > 0 || counts[i] == 0);
        counts[cells] = counts[i];
        kept[cells] = law[i];
        cells += law[i] > 0;
    }
    expect_likely(chi_square_p(counts, kept, cells), "tokens");
}

START_TEST(draws_follow_the_exact_law) {
    enum { CLASSES = 11, DRAWS = 30000 };
    const double values[CLASSES] = {1, -HUGE_VAL, 0.5, 2, 0.5, -1, 2.5, 0, 0.5, -2, 1.5};
    const filters all[] = {{1, 0, 1, 0}, {2, 5, 1, 0}, {0.75, 0, 0.9, 0}, {1.5, 9, 0.97, 0.15}};
    const tensor *keys = RUN("split", {ARG("n", DRAWS)}, .key = KEY(5));
    double law[CLASSES];
    for (int i = 0; i < SB_COUNT(all); i++) {
        const int kept = reference_kept(values, CLASSES, all[i], 1, 80);
        reference_law(values, CLASSES, all[i].temperature, kept, law);
        request asked =
            filtered_request(op, tensor_of_doubles(TYPE, SHAPE(CLASSES), values), all[i]);
        asked.version = VERSION_OF_TEST;
        asked.shape = SHAPE(DRAWS);
        asked.key = KEY((uint64_t)(4 * TYPE + i));
        asked.keys = i == 3 ? keys : NULL;
        expect_frequencies(run_clean(&asked), law, CLASSES);
    }
}
END_TEST

/* The schedules find a row's law once for all its draws, and copies hide that chance from them. */
START_TEST(many_draws_from_a_row_are_those_of_its_copies) {
    enum { ROWS = 2, DRAWS = 290 };
    const int classes = on_fast_target() && TYPE >= SB_FLOAT32 ? 4200 : 30;
    const filters all[] = {{1, 0, 1, 0}, {2, 40, 0.9, 0}, {3, 0, 0.95, 0.01}};
    double *values = new_doubles((int64_t)DRAWS * ROWS * classes);
    for (int at = 0; at < DRAWS * ROWS * classes; at++) {
        values[at] = at < ROWS * classes ? 8 * seeded_fraction(3, (uint64_t)at)
                                         : values[at - ROWS * classes];
    }
    const tensor *logits[] = {tensor_of_doubles(TYPE, SHAPE(ROWS, classes), values),
                              tensor_of_doubles(TYPE, SHAPE(DRAWS, ROWS, classes), values)};
    for (int i = 0; i < SB_COUNT(all); i++) {
        outcome results[2];
        for (int copied = 0; copied < 2; copied++) {
            request asked = filtered_request(op, logits[copied], all[i]);
            asked = with_argument(asked, (argument)ARG("logprob", 2 - i % 2));
            asked.version = VERSION_OF_TEST;
            asked.shape = SHAPE(DRAWS, ROWS);
            results[copied] = run_accepted(&asked);
        }
        assert_same_bits(results[0].outputs[0], results[1].outputs[0]);
        assert_same_bits(results[0].outputs[1], results[1].outputs[1]);
    }
}
END_TEST

START_TEST(a_near_certain_token_keeps_the_digits_of_its_logprob) {
    const outcome result =
        RUN_ALL(op, {ARG("logits", TENSOR(SB_FLOAT32, SHAPE(2), -20, 0)), ARG("logprob", 1)},
                .version = (uint32_t)_i);
    expect_near(SB_FLOAT32, *download_doubles(result.outputs[1]), -log1p(exp(-20)), 1e-15, "log",
                0);
}
END_TEST

START_TEST(a_bad_row_costs_the_others_nothing) {
    const int lengths[] = {3, 20000};
    const double spoilers[] = {NAN, HUGE_VAL, -HUGE_VAL};
    for (int i = 0; i < SB_COUNT(lengths) * SB_COUNT(spoilers); i++) {
        const int classes = lengths[i % 2];
        double *values = new_doubles(3L * classes);
        for (int at = 0; at < 3 * classes; at++) {
            values[at] = at / classes == 1 ? -HUGE_VAL : at % 5;
        }
        outcome results[2];
        for (int bad = 0; bad < 2; bad++) {
            values[2 * classes - 1] = bad ? spoilers[i / 2] : 0;
            values[classes] = spoilers[i / 2] < 0 ? -HUGE_VAL : 1;
            const tensor *logits = tensor_of_doubles(TYPE, SHAPE(3, classes), values);
            results[bad] =
                RUN_ALL(op, {ARG("logits", logits), ARG("top_p", 0.9), ARG("logprob", 1)},
                        .version = VERSION_OF_TEST);
        }
        ck_assert(!results[0].bad_count && results[1].bad_count == 1 && results[1].first_bad == 1);
        for (int output = 0; output < 2; output++) {
            double *expected = download_doubles(results[0].outputs[output]);
            expected[1] = output ? (double)NAN : -1;
            for (int row = 0; row < 3; row++) {
                expect_same(download_doubles(results[1].outputs[output])[row], expected[row], row);
            }
        }
    }
}
END_TEST

START_TEST(bad_arguments_are_refused_or_flagged) {
    const request asked = {
        op, {ARG("logits", TENSOR(SB_FLOAT32, SHAPE(3), 0, 1, 2))}, .version = (uint32_t)_i};
    expect_bad_value(asked, "temperature", 1, -1);
    expect_bad_value(asked, "temperature", 0, HUGE_VAL);
    expect_bad_value(asked, "top_p", 0.75, 1.5);
    expect_bad_value(asked, "min_p", 0.25, NAN);
    expect_refused(with_argument(asked, (argument)ARG("logprob", "both")), "\"raw\"");
    const tensor *one = TENSOR(SB_FLOAT32, SHAPE(1), 0);
    const tensor *lengths[] = {broadcast_tensor(one, SHAPE(0)),
                               broadcast_tensor(one, SHAPE((1 << 30) + 1))};
    for (int i = 0; i < SB_COUNT(lengths); i++) {
        expect_refused((request){op, {ARG("logits", lengths[i])}, .version = asked.version},
                       "1 to 2^30 classes");
    }
}
END_TEST

TEST_SUITE(categorical) {
    add_float_test(tests, a_draw_inverts_the_law);
    add_test_of_versions(tests, draws_follow_the_exact_law);
    tcase_add_loop_test(tests, a_near_certain_token_keeps_the_digits_of_its_logprob, 1, 3);
    add_test_of_versions(tests, many_draws_from_a_row_are_those_of_its_copies);
    add_test_of_versions(tests, a_bad_row_costs_the_others_nothing);
    tcase_add_loop_test(tests, bad_arguments_are_refused_or_flagged, 1, 3);
}
