#include "tests/oracle/tokens.h"

static const char op[] = "categorical";

static double raw_logprob(const double *logits, int classes, int token) {
    long double total = 0;
    for (int i = 0; i < classes; i++) {
        total += expl((long double)logits[i] - (long double)logits[token]);
    }
    return (double)-logl(total);
}

/* categorical_probs gives the law, which its own test proves, and Random123 the uniform. */
static void expect_inversion(const tensor *logits, filters by) {
    const sb_type type = compute_type(logits->type);
    const int classes = (int)logits->shape.extents[1];
    request of_law = filtered_request("categorical_probs", logits, by);
    request asked = filtered_request(op, logits, by);
    of_law.dtype = DTYPE(type);
    asked.key = KEY((uint64_t)classes + (uint64_t)by.top_k);
    const request filtered = with_argument(asked, (argument)ARG("logprob", 1));
    const request raw = with_argument(asked, (argument)ARG("logprob", "raw"));
    const outcome first = run_accepted(&filtered), second = run_accepted(&raw);
    assert_same_bits(first.outputs[0], run_clean(&asked));
    assert_same_bits(first.outputs[0], second.outputs[0]);
    const double *law = download_doubles(run_clean(&of_law)), *values = download_doubles(logits);
    const double *logprobs = download_doubles(first.outputs[1]);
    const double *raw_logprobs = download_doubles(second.outputs[1]);
    const int64_t *tokens = download(first.outputs[0]);
    const double slack = 16 * epsilon_of(type) + classes * 0x1p-50;
    for (int row = 0; row < first.outputs[0]->count; row++, law += classes, values += classes) {
        const uint64_t word =
            reference_word(reference_op_key(asked.key, op), 64, 2 * (uint64_t)row);
        const int token = (int)tokens[row];
        ck_assert(token >= 0 && token < classes && law[token] > 0);
        double rest = ldexp((double)word, -64);
        for (int i = 0; i < token; i++) {
            rest -= law[i];
        }
        ck_assert(rest > -slack && rest < law[token] + slack);
        const double exact = log(law[token]), exact_raw = raw_logprob(values, classes, token);
        expect_near(type, logprobs[row], exact, slack * (1 - exact), "logprob", row);
        expect_near(type, raw_logprobs[row], exact_raw, slack * (1 - exact_raw), "raw", row);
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
            filtered_request(op, tensor_of_doubles(FLOAT_TYPE, SHAPE(CLASSES), values), all[i]);
        asked.shape = SHAPE(DRAWS);
        asked.key = KEY((uint64_t)(4 * _i + i));
        asked.keys = i == 3 ? keys : NULL;
        expect_frequencies(run_clean(&asked), law, CLASSES);
    }
}
END_TEST

START_TEST(a_near_certain_token_keeps_the_digits_of_its_logprob) {
    const outcome result =
        RUN_ALL(op, {ARG("logits", TENSOR(SB_FLOAT32, SHAPE(2), -20, 0)), ARG("logprob", 1)});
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
            const tensor *logits = tensor_of_doubles(FLOAT_TYPE, SHAPE(3, classes), values);
            results[bad] =
                RUN_ALL(op, {ARG("logits", logits), ARG("top_p", 0.9), ARG("logprob", 1)});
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
    const request asked = {op, {ARG("logits", TENSOR(SB_FLOAT32, SHAPE(3), 0, 1, 2))}};
    expect_bad_value(asked, "temperature", 1, -1);
    expect_bad_value(asked, "temperature", 0, HUGE_VAL);
    expect_bad_value(asked, "top_p", 0.75, 1.5);
    expect_bad_value(asked, "min_p", 0.25, NAN);
    expect_refused(with_argument(asked, (argument)ARG("logprob", "both")), "\"raw\"");
    const tensor *one = TENSOR(SB_FLOAT32, SHAPE(1), 0);
    const tensor *lengths[] = {broadcast_tensor(one, SHAPE(0)),
                               broadcast_tensor(one, SHAPE((1 << 30) + 1))};
    for (int i = 0; i < SB_COUNT(lengths); i++) {
        expect_refused((request){op, {ARG("logits", lengths[i])}}, "1 to 2^30 classes");
    }
}
END_TEST

TEST_SUITE(categorical) {
    add_float_test(tests, a_draw_inverts_the_law);
    add_float_test(tests, draws_follow_the_exact_law);
    tcase_add_test(tests, a_near_certain_token_keeps_the_digits_of_its_logprob);
    add_float_test(tests, a_bad_row_costs_the_others_nothing);
    tcase_add_test(tests, bad_arguments_are_refused_or_flagged);
}
