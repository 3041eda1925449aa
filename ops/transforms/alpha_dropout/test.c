#include "tests/oracle/chances.h"

enum { COUNT = 1 << 10, MANY = 1 << 18 };

static double *dropped(const tensor *x, double p) {
    return RESULTS("alpha_dropout", {ARG("x", x), ARG("p", p)}, .key = CHANCE_KEY);
}

static bool is_dropped(double result) {
    return result <= 0;
}

START_TEST(elements_drop_with_probability_p) {
    const request asked = {"alpha_dropout", {ARG("x", filled(FLOAT_TYPE, 1, 1))}};
    expect_chance(asked, FLOAT_TYPE, is_dropped);
}
END_TEST

/* What torch.alpha_dropout makes of a dropped element, and of a kept 0 and 1, in float64. */
static const struct {
    double p, dropped, zero, one;
} pytorch[] = {{0, 0, 0, 1},
               {0.05, -1.5947758716823934, 0.08393557219381019, 1.0387800481988412},
               {0.5, -0.7791939305180315, 0.7791939305180315, 1.6655988251839635},
               {0.9, -0.2858859888252616, 2.5729738994273568, 4.199082175467488},
               {1, 0, 0, 0}};

START_TEST(values_are_pytorchs) {
    const sb_type type = FLOAT_TYPE;
    const double *x = seeded_values(type, 1, COUNT);
    for (int run = 0; run < SB_COUNT(pytorch); run++) {
        const double p = pytorch[run].p, shift = pytorch[run].zero,
                     factor = pytorch[run].one - shift;
        const double *found = dropped(tensor_of_doubles(type, SHAPE(COUNT), x), p);
        for (int i = 0; i < COUNT; i++) {
            const bool lost = first_bits("alpha_dropout", type, (uint64_t)i) < p;
            const double exact = lost ? pytorch[run].dropped : factor * x[i] + shift;
            const double slack = 4 * epsilon_of(type) * (fabs(exact) + shift);
            expect_near(type, found[i], exact, p == 0 ? 0 : slack, "alpha_dropout", i);
        }
    }
}
END_TEST

/* Within five standard errors. */
START_TEST(mean_and_variance_are_kept) {
    const tensor *x =
        RUN("normal", .dtype = DTYPE(FLOAT_TYPE), .key = KEY(1), .shape = SHAPE(MANY));
    const double *found = dropped(x, 0.3);
    ck_assert_double_eq_tol(mean_of(found, MANY), 0, 5 / sqrt(MANY));
    ck_assert_double_eq_tol(deviation_of(found, MANY), 1, 5 / sqrt(2 * MANY));
}
END_TEST

START_TEST(special_inputs_pass_or_vanish) {
    const double inputs[] = {NAN, HUGE_VAL, -HUGE_VAL};
    const double *plain = dropped(filled(FLOAT_TYPE, 64, 1), 0.5);
    for (int run = 0; run < SB_COUNT(inputs); run++) {
        const double *found = dropped(filled(FLOAT_TYPE, 64, inputs[run]), 0.5);
        for (int i = 0; i < 64; i++) {
            expect_same(found[i], is_dropped(plain[i]) ? plain[i] : inputs[run], i);
        }
    }
}
END_TEST

TEST_SUITE(alpha_dropout) {
    add_float_test(tests, elements_drop_with_probability_p);
    add_float_test(tests, values_are_pytorchs);
    add_float_test(tests, mean_and_variance_are_kept);
    add_float_test(tests, special_inputs_pass_or_vanish);
}
