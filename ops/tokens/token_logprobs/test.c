#include "tests/oracle/tokens.h"

static const char op[] = "token_logprobs";

static request scoring(const tensor *logits, const tensor *tokens, filters by) {
    const request asked =
        with_argument(filtered_request(op, logits, by), (argument)ARG("tokens", tokens));
    return with_argument(asked, (argument)ARG("entropy", 1));
}

/* The test of categorical_probs shows that it keeps the right classes. */
static void expect_scores(const tensor *logits, filters by) {
    const sb_type type = compute_type(logits->type);
    const int rows = (int)logits->shape.extents[0], classes = (int)logits->shape.extents[1];
    request of_law = filtered_request("categorical_probs", logits, by);
    of_law.dtype = DTYPE(type);
    const double *probs = download_doubles(run_clean(&of_law)), *values = download_doubles(logits);
    double *tokens = new_doubles(rows), *law = new_doubles(classes);
    for (int row = 0; row < rows; row++) {
        tokens[row] = floor(seeded_fraction((uint64_t)classes, (uint64_t)row) * classes);
    }
    const request asked = scoring(logits, tensor_of_doubles(SB_INT32, SHAPE(rows), tokens), by);
    const outcome found = run_accepted(&asked);
    const double *logprobs = download_doubles(found.outputs[0]);
    const double *entropies = download_doubles(found.outputs[1]);
    for (int row = 0; row < rows; row++, probs += classes, values += classes) {
        int kept = 0;
        for (int i = 0; i < classes; i++) {
            kept += probs[i] > 0;
        }
        reference_law(values, classes, by.temperature, kept, law);
        long double entropy = 0;
        for (int i = 0; i < classes; i++) {
            entropy -= law[i] > 0 ? (long double)law[i] * logl((long double)law[i]) : 0;
        }
        const double slack = 16 * epsilon_of(type), exact = log(law[(int)tokens[row]]);
        expect_near(type, entropies[row], (double)entropy,
                    slack * (double)entropy + classes * 0x1p-43, "entropy", row);
        if (isfinite(exact)) {
            expect_near(type, logprobs[row], exact, slack * -exact + classes * 0x1p-49, "logprob",
                        row);
        } else { /* dropped, or so unlikely that categorical_probs gives 0 */
            ck_assert(logprobs[row] < (type == SB_FLOAT64 ? -689 : -79));
        }
    }
}

START_TEST(scores_are_those_of_a_full_sort) {
    for_each_awkward_case(FLOAT_TYPE, expect_scores);
}
END_TEST

static void expect_bits_of_draws(const tensor *logits, filters by) {
    const request draw =
        with_argument(filtered_request("categorical", logits, by), (argument)ARG("logprob", 1));
    const outcome drawn = run_accepted(&draw);
    const request asked = scoring(logits, drawn.outputs[0], by);
    assert_same_bits(run_clean(&asked), drawn.outputs[1]);
}

START_TEST(a_draw_has_the_bits_that_categorical_gave) {
    for_each_awkward_case(FLOAT_TYPE, expect_bits_of_draws);
}
END_TEST

/* One row serves all four tokens. */
START_TEST(a_dropped_token_has_minus_infinity) {
    const tensor *logits = TENSOR(FLOAT_TYPE, SHAPE(4), 1, -HUGE_VAL, 1, -999);
    const tensor *tokens = TENSOR(SB_INT64, SHAPE(4), 0, 1, 2, 3);
    const filters all[] = {{1, 0, 1, 0}, {1, 1, 1, 0}, {0, 0, 1, 0}, {1, 0, 1, 0.5}};
    const int dropped[] = {0x2, 0xE, 0xE, 0xA};
    for (int by = 0; by < SB_COUNT(all); by++) {
        const request asked = scoring(logits, tokens, all[by]);
        const double *found = download_doubles(run_clean(&asked));
        for (int token = 0; token < 4; token++) {
            ck_assert_int_eq(found[token] == -HUGE_VAL, dropped[by] >> token & 1);
        }
    }
}
END_TEST

START_TEST(a_token_outside_the_classes_is_bad) {
    const tensor *tokens = TENSOR(SB_INT64, SHAPE(5), 0, -1, 1, 2, 0x1p32);
    const request asked =
        scoring(TENSOR(FLOAT_TYPE, SHAPE(2), 3, 3), tokens, (filters){1, 0, 1, 0});
    const outcome result = run_accepted(&asked);
    ck_assert(result.bad_count == 3 && result.first_bad == 1);
    for (int at = 0; at < 10; at++) {
        const double found = download_doubles(result.outputs[at / 5])[at % 5];
        ck_assert_int_eq(isnan(found) == 0, at % 5 == 0 || at % 5 == 2);
    }
}
END_TEST

TEST_SUITE(token_logprobs) {
    add_float_test(tests, scores_are_those_of_a_full_sort);
    add_float_test(tests, a_draw_has_the_bits_that_categorical_gave);
    add_float_test(tests, a_dropped_token_has_minus_infinity);
    add_float_test(tests, a_token_outside_the_classes_is_bad);
}
