#include "tests/oracle/expect.h"

enum { COUNT = 1 << 12, MANY = 1 << 16 };

static tensor *filled(sb_type type, int count, double value) {
    return broadcast_tensor(TENSOR(type, SHAPE(1), value), SHAPE(count));
}

static double *dropped(const tensor *x, sb_value p, bool scale) {
    return RESULTS("dropout", {ARG("x", x), ARG("p", p), ARG("scale", scale)}, .key = KEY(7));
}

/* The first 32 random bits of an element, and the 20 after them, as fractions. */
static double first_bits(sb_type type, uint64_t element) {
    const int bits = word_bits(type);
    const uint64_t word = reference_word(reference_op_key(KEY(7), "dropout"), bits, element);
    return ldexp((double)(word >> (bits - 32)), -32);
}

static double next_bits(sb_type type, uint64_t element) {
    const int bits = word_bits(type);
    const sb_key key = reference_op_key(KEY(7), "dropout");
    return ldexp((double)(reference_retry_word(key, bits, element, 1, 0) >> (bits - 20)), -52);
}

START_TEST(the_mask_follows_the_words_and_the_rest_is_scaled) {
    const sb_type type = FLOAT_TYPE;
    const double probabilities[] = {0, 1e-10, 0.1, 0.5, 0.999, 1};
    double *x = new_doubles(COUNT);
    for (uint64_t i = 0; i < COUNT; i++) {
        x[i] = round_to(type, 8 * seeded_fraction(1, i) - 4);
    }
    for (int run = 0; run < 2 * SB_COUNT(probabilities); run++) {
        const double p = probabilities[run / 2], divisor = run % 2 ? 1 - p : 1;
        const double *found = dropped(tensor_of_doubles(type, SHAPE(COUNT), x), VALUE(p), run % 2);
        for (int i = 0; i < COUNT; i++) {
            const double exact = first_bits(type, (uint64_t)i) < p ? 0 : x[i] / divisor;
            const double slack = divisor == 1 ? 0 : 1.5 * epsilon_of(type) * fabs(exact);
            expect_near(type, found[i], exact, slack, "dropout", i);
        }
    }
}
END_TEST

START_TEST(zeros_come_at_the_rate_p) {
    const double probabilities[] = {0.001, 0.3, 0.5, 0.9};
    for (int i = 0; i < SB_COUNT(probabilities); i++) {
        const double p = probabilities[i];
        const double *kept = dropped(filled(FLOAT_TYPE, MANY, 1), VALUE(p), false);
        expect_likely(rate_p(MANY * (1 - mean_of(kept, MANY)), MANY, p), "rate");
        if (p == 0.5) {
            expect_independent_neighbours(kept, MANY);
        }
    }
}
END_TEST

/* Each element's p ties with its first word, and lies just below or above its second. */
START_TEST(a_tie_is_settled_by_the_next_word) {
    double *p = new_doubles(COUNT);
    for (uint64_t i = 0; i < COUNT; i++) {
        p[i] = first_bits(FLOAT_TYPE, i) + next_bits(FLOAT_TYPE, i) + (i % 3 ? 0 : 0x1p-52);
    }
    const tensor *x = filled(FLOAT_TYPE, COUNT, 1);
    const double *kept = dropped(x, VALUE(tensor_of_doubles(SB_FLOAT64, SHAPE(COUNT), p)), false);
    for (int i = 0; i < COUNT; i++) {
        expect_near(FLOAT_TYPE, kept[i], i % 3 != 0, 0, "tie", i);
    }
    for (int i = COUNT - 6; i < COUNT; i++) {
        const double scaled = dropped(x, VALUE(p[i]), true)[i], exact = i % 3 ? 1 / (1 - p[i]) : 0;
        expect_near(FLOAT_TYPE, scaled, exact, epsilon_of(FLOAT_TYPE) * exact, "scalar tie", i);
    }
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
            const double exact = first_bits(type, i) < p ? 0 : round_to(type, 2 * x);
            ck_assert(isnan(exact) ? isnan(found[i])
                                   : found[i] == exact && !signbit(found[i]) == !signbit(exact));
        }
    }
}
END_TEST

START_TEST(a_bad_p_is_flagged) {
    const request asked = {"dropout", {ARG("x", filled(FLOAT_TYPE, BAD_VALUE_ELEMENTS, 1))}};
    const double bad[] = {NAN, -1e-300, 1 + 0x1p-52, INFINITY};
    for (int i = 0; i < SB_COUNT(bad); i++) {
        expect_bad_value(asked, "p", 0.25, bad[i]);
    }
}
END_TEST

TEST_SUITE(dropout) {
    add_float_test(tests, the_mask_follows_the_words_and_the_rest_is_scaled);
    add_float_test(tests, zeros_come_at_the_rate_p);
    add_float_test(tests, a_tie_is_settled_by_the_next_word);
    add_float_test(tests, special_inputs_pass_or_vanish);
    add_float_test(tests, a_bad_p_is_flagged);
}
