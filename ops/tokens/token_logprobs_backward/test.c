#include "tests/oracle/tokens.h"

static const double grad = 1.5, entropy_grad = -0.75;

/* From the definitions: with s = -ln p, the entropy H has the slope p (s - H) / temperature. */
static void expect_row(sb_type type, const double *law, int classes, int token, double temperature,
                       const double *found) {
    long double entropy = 0, others = 0;
    for (int i = 0; i < classes; i++) {
        entropy -= law[i] > 0 ? (long double)law[i] * logl((long double)law[i]) : 0;
        others += i == token ? 0 : (long double)law[i];
    }
    const double coldness = temperature > 0 ? 1 / temperature : 0;
    for (int i = 0; i < classes; i++) {
        const double p = law[i], surprise = p > 0 ? -log(p) : 0;
        const double own = i == token ? (double)others : -p;
        const double exact = grad * own + entropy_grad * p * (surprise - (double)entropy);
        const double size = fabs(own) + p * (surprise + (double)entropy);
        const double slack =
            (16 + 4 * surprise) * epsilon_of(type) * size + (p + 0x1p-60) * classes * 0x1p-42;
        expect_near(type, found[i], exact * coldness, slack * coldness, "gradient", i);
    }
}

static void expect_gradient(const tensor *logits, filters by) {
    const sb_type type = compute_type(logits->type);
    const int rows = (int)logits->shape.extents[0], classes = (int)logits->shape.extents[1];
    request of_law = filtered_request("categorical_probs", logits, by);
    of_law.dtype = DTYPE(type);
    const request draw = filtered_request("categorical", logits, by);
    const tensor *tokens = run_clean(&draw);
    request forward = with_argument(filtered_request("token_logprobs", logits, by),
                                    (argument)ARG("tokens", tokens));
    forward = with_argument(forward, (argument)ARG("entropy", 1));
    forward.saves = true;
    request backward = {"token_logprobs_backward",
                        {ARG("logits", logits), ARG("row_stats", run_accepted(&forward).outputs[2]),
                         ARG("tokens", tokens), ARG("grad", grad),
                         ARG("entropy_grad", entropy_grad)}};
    const double *narrow = download_doubles(run_clean(&backward));
    backward.dtype = DTYPE(type);
    const double *wide = download_doubles(run_clean(&backward)), *values = download_doubles(logits);
    const double *probs = download_doubles(run_clean(&of_law)), *drawn = download_doubles(tokens);
    double *law = new_doubles(classes);
    for (int row = 0, first = 0; row < rows; row++, first += classes) {
        int kept = 0;
        for (int at = first; at < first + classes; at++) {
            kept += probs[at] > 0;
            expect_same(narrow[at], round_to(logits->type, wide[at]), at);
        }
        reference_law(values + first, classes, by.temperature, kept, law);
        expect_row(type, law, classes, (int)drawn[row], by.temperature, wide + first);
    }
}

START_TEST(the_gradient_is_that_of_a_full_sort) {
    for_each_awkward_case(FLOAT_TYPE, expect_gradient);
}
END_TEST

/* The cut lies among the ties, in the second range. */
START_TEST(a_range_of_classes_has_its_part_of_the_gradient) {
    const tensor *whole = TENSOR(SB_FLOAT32, SHAPE(6), 1, 0, 2, 1, 1, 1);
    const tensor *stats =
        RUN_ALL("token_logprobs", {ARG("logits", whole), ARG("tokens", 3), ARG("top_k", 4)},
                .saves = true)
            .outputs[2];
    const request asked = {
        "token_logprobs_backward",
        {ARG("logits", whole), ARG("row_stats", stats), ARG("tokens", 3), ARG("grad", grad)}};
    const double *all = download_doubles(run_clean(&asked));
    ck_assert(all[3] > 0 && all[4] < 0 && all[5] == 0);
    for (int first = 0; first < 6; first += 3) {
        const tensor *range =
            tensor_of_doubles(SB_FLOAT32, SHAPE(3), download_doubles(whole) + first);
        const request part = with_argument(with_argument(asked, (argument)ARG("logits", range)),
                                           (argument)ARG("first_class", first));
        assert_same_bits(run_clean(&part), tensor_of_doubles(SB_FLOAT32, SHAPE(3), all + first));
    }
}
END_TEST

TEST_SUITE(token_logprobs_backward) {
    tcase_add_loop_test(tests, the_gradient_is_that_of_a_full_sort, SB_BFLOAT16, SB_FLOAT64 + 1);
    tcase_add_test(tests, a_range_of_classes_has_its_part_of_the_gradient);
}
