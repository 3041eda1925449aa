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

/* Each bit of `shared` stands for an axis along which the mask is one. */
START_TEST(a_noise_shape_shares_the_mask) {
    const shape full = SHAPE(5, 38, 67);
    const tensor *ones = broadcast_tensor(filled(FLOAT_TYPE, 1, 1), full);
    for (int shared = 0; shared < 8; shared++) {
        int64_t noise[3];
        for (int axis = 0; axis < 3; axis++) {
            noise[axis] = shared >> axis & 1 ? 1 : full.extents[axis];
        }
        const int skipped = shared & 1; /* a leading 1 may be left out */
        const double *found =
            RESULTS("dropout",
                    {ARG("x", ones), ARG("p", 0.5),
                     ARG("noise_shape", sb_sizes_value(noise + skipped, (size_t)(3 - skipped)))},
                    .key = CHANCE_KEY);
        for (int64_t i = 0; i < count_of(full); i++) {
            const int64_t index =
                (i / 67 / 38 % noise[0] * noise[1] + i / 67 % 38 % noise[1]) * noise[2] +
                i % 67 % noise[2];
            expect_same(found[i], first_bits("dropout", FLOAT_TYPE, (uint64_t)index) < 0.5 ? 0 : 2,
                        i);
        }
    }
    const sb_value unfit = sb_sizes_value((const int64_t[]){2, 1}, 2);
    expect_refused((request){"dropout", {ARG("x", ones), ARG("p", 0.5), ARG("noise_shape", unfit)}},
                   "noise_shape has shape [2, 1]");
}
END_TEST

TEST_SUITE(dropout) {
    add_float_test(tests, the_mask_follows_the_words_and_the_rest_is_scaled);
    add_float_test(tests, zeros_come_with_probability_p);
    add_float_test(tests, special_inputs_pass_or_vanish);
    add_float_test(tests, a_noise_shape_shares_the_mask);
}
