#include "tests/oracle/chances.h"

enum { COUNT = 1 << 12 };

static double *dropped(const tensor *x, sb_value p, bool scale) {
    return RESULTS("dropout", {ARG("x", x), ARG("p", p), ARG("scale", scale)}, .key = CHANCE_KEY);
}

START_TEST(the_mask_follows_the_words_and_the_rest_is_scaled) {
    const sb_type type = FLOAT_TYPE;
    const double probabilities[] = {0, 1e-10, 0.1, 0.5, 0.999, 1};
    const double *x = seeded_values(type, 1, COUNT);
    for (int run = 0; run < 2 * SB_COUNT(probabilities); run++) {
        const double p = probabilities[run / 2], divisor = run % 2 ? 1 - p : 1;
        const double *found = dropped(tensor_of_doubles(type, SHAPE(COUNT), x), VALUE(p), run % 2);
        for (int i = 0; i < COUNT; i++) {
            const double exact = first_bits("dropout", type, (uint64_t)i) < p ? 0 : x[i] / divisor;
            const double slack = divisor == 1 ? 0 : 1.5 * epsilon_of(type) * fabs(exact);
            expect_near(type, found[i], exact, slack, "dropout", i);
        }
    }
}
END_TEST

static bool is_zero(double result) {
    return result == 0;
}

START_TEST(zeros_come_with_probability_p) {
    const request asked = {"dropout", {ARG("x", filled(FLOAT_TYPE, 1, 1))}};
    expect_chance(asked, FLOAT_TYPE, is_zero);
}
END_TEST

/* A dropped element is +0 whatever it was; a kept one is not flagged. */
START_TEST(special_inputs_pass_or_vanish) {
    const sb_type type = FLOAT_TYPE;
    const double inputs[] = {
        NAN, HUGE_VAL, -HUGE_VAL, -0.0, -smallest_value(type), largest_value(type)};
    for (int run = 0; run < 2 * SB_COUNT(inputs); run++) {
        const double x = inputs[run / 2], p = run % 2 ? 1 : 0.5;
        const double *found = dropped(filled(type, 64, x), VALUE(p), true);
        for (uint64_t i = 0; i < 64; i++) {
            const double exact = first_bits("dropout", type, i) < p ? 0 : round_to(type, 2 * x);
            expect_same(found[i], exact, (int64_t)i);
        }
    }
}
END_TEST

TEST_SUITE(dropout) {
    add_float_test(tests, the_mask_follows_the_words_and_the_rest_is_scaled);
    add_float_test(tests, zeros_come_with_probability_p);
    add_float_test(tests, special_inputs_pass_or_vanish);
}
