#include "tests/oracle/gammas.h"

enum { DRAWS = 1 << 12 };

static const sampler plain = {"beta", {"a", "b"}, beta_cdf, false};
static const sampler logarithm = {"beta", {"a", "b"}, log_beta_cdf, true};

static void expect_both_forms(sb_type type, double a, double b) {
    expect_law_at(plain, type, a, b);
    expect_law_at(logarithm, type, a, b);
}

/* Each shape's method changes at 1. */
START_TEST(has_the_exact_law) {
    const double shapes[][2] = {{0.01, 0.03}, {0.999, 1}, {3, 0.2}, {2, 5}, {300, 200}};
    for (int i = 0; i < SB_COUNT(shapes); i++) {
        expect_both_forms(FLOAT_TYPE, shapes[i][0], shapes[i][1]);
    }
}
END_TEST

/* The second pair's draws lie within a few values of 1, and the third's are subnormal. */
START_TEST(extreme_shapes_have_the_exact_law) {
    const double epsilon = epsilon_of(FLOAT_TYPE), most = largest_value(FLOAT_TYPE);
    expect_both_forms(FLOAT_TYPE, 1 / epsilon, 3 / epsilon);
    expect_both_forms(FLOAT_TYPE, 1 / epsilon, 2);
    expect_both_forms(FLOAT_TYPE, 0.5, most);
    expect_law_at(logarithm, FLOAT_TYPE, 1e-15, 2e-15);
}
END_TEST

START_TEST(the_tails_have_their_mass) {
    expect_cells_at(plain, FLOAT_TYPE, 0.5, 1.5);
    expect_cells_at(logarithm, FLOAT_TYPE, 4, 1);
}
END_TEST

/* The draws are the two ends of the range, the upper with probability a / (a + b). */
START_TEST(tiny_shapes_toss_a_coin) {
    const sb_type type = FLOAT_TYPE;
    const double shapes[] = {1e-15, smallest_value(compute_type(type))};
    for (int i = 0; i < SB_COUNT(shapes); i++) {
        double values[] = {shapes[i], 3 * shapes[i]};
        const double *draws = draw_from(plain, type, values, DRAWS);
        const double *logs = draw_from(logarithm, type, values, DRAWS);
        int lowest = 0, highest = 0;
        for (int j = 0; j < DRAWS; j++) {
            lowest += draws[j] == smallest_value(type) && logs[j] < -1000;
            highest += draws[j] == value_below(type, 1) && logs[j] == -smallest_value(type);
        }
        ck_assert_int_eq(lowest + highest, DRAWS);
        expect_within(logs, DRAWS, -largest_value(type), 0);
        expect_likely(rate_p(highest, DRAWS, 0.25), "the upper end");
    }
}
END_TEST

START_TEST(the_largest_shapes_give_their_mean) {
    const sb_type type = FLOAT_TYPE;
    const double tiny = smallest_value(compute_type(type)),
                 huge = largest_value(compute_type(type));
    const double cases[][3] = {
        {huge, huge, 0.5}, {huge, tiny, value_below(type, 1)}, {tiny, huge, smallest_value(type)}};
    for (int i = 0; i < SB_COUNT(cases); i++) {
        const double *draws = draw_from(plain, type, (double[]){cases[i][0], cases[i][1]}, DRAWS);
        expect_within(draws, DRAWS, cases[i][2], cases[i][2]);
    }
}
END_TEST

START_TEST(each_element_keeps_its_own_shape) {
    expect_mixed_laws(plain, FLOAT_TYPE, (const double[]){0.25, 1, 6}, 0.75);
}
END_TEST

START_TEST(bad_shapes_are_flagged) {
    expect_positive_parameters(plain, FLOAT_TYPE);
    expect_positive_parameters(logarithm, FLOAT_TYPE);
}
END_TEST

TEST_SUITE(beta) {
    add_float_test(tests, has_the_exact_law);
    add_wide_float_test(tests, extreme_shapes_have_the_exact_law);
    add_wide_float_test(tests, the_tails_have_their_mass);
    add_float_test(tests, tiny_shapes_toss_a_coin);
    add_float_test(tests, the_largest_shapes_give_their_mean);
    add_wide_float_test(tests, each_element_keeps_its_own_shape);
    add_float_test(tests, bad_shapes_are_flagged);
}
