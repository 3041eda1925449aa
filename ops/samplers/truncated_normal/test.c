#include <float.h>
#include <string.h>

#include "tests/oracle/exact.h"
#include "tests/oracle/expect.h"
#include "tests/oracle/normals.h"

enum { FEW_DRAWS = 1 << 10, DRAWS = 1 << 14, MANY_DRAWS = 1 << 18 };

static double *draw(sb_type type, normal_law law, int count) {
    return RESULTS(
        "truncated_normal",
        {ARG("mean", law.mean), ARG("std", law.std), ARG("low", law.low), ARG("high", law.high)},
        .dtype = DTYPE(type), .key = KEY(6), .shape = SHAPE(count));
}

static void expect_law(sb_type type, normal_law law, double *draws, int count) {
    expect_within(draws, count, law.low, law.high);
    const double p = kolmogorov_p(draws, count, type, normal_cdf, &law);
    ck_assert_msg(p > SIGNIFICANCE, "%s, mean %g and std %g on [%g, %g]: the p-value is %g",
                  sb_describe_type(type)->name, law.mean, law.std, law.low, law.high, p);
}

/* Draws from a law and from its mirror image, with the parameters as the op reads them. */
static void expect_both_sides(sb_type type, normal_law law, int count) {
    const sb_type read = compute_type(type);
    law = (normal_law){round_to(read, law.mean), round_to(read, law.std), round_to(read, law.low),
                       round_to(read, law.high)};
    const normal_law mirrored = {-law.mean, law.std, -law.high, -law.low};
    const size_t mark = scratch_mark();
    expect_law(type, law, draw(type, law, count), count);
    expect_law(type, mirrored, draw(type, mirrored, count), count);
    release_scratch(mark);
}

/* In deviations. Retries change method where an interval around the mean is 2.5 wide, where a bound
 * passes the mean, and where an interval beside it is 1.25 / rate wide: 1.25 at 0, 0.773 at 1 and
 * 0.241 at 5. */
static const double intervals[][2] = {{-2, 2},
                                      {-2, 2.01},
                                      {-HUGE_VAL, HUGE_VAL},
                                      {-1, INFINITY},
                                      {-0.001, 0.002},
                                      {-0.5, 0.25},
                                      {-1.25, 1.24},
                                      {-1.25, 1.26},
                                      {-0.01, 2.48},
                                      {-0.01, 2.5},
                                      {-0.01, INFINITY},
                                      {0, INFINITY},
                                      {0, 1.24},
                                      {0, 1.26},
                                      {0.01, 2.5},
                                      {0.5, 0.6},
                                      {1, 1.76},
                                      {1, 1.79},
                                      {1, INFINITY},
                                      {3, 4},
                                      {5, 5.23},
                                      {5, 5.25},
                                      {5.5, 1e6}};

START_TEST(every_method_has_the_exact_law) {
    const int count = FLOAT_TYPE == SB_FLOAT32 && !quick ? 4 * DRAWS : DRAWS;
    for (int i = 0; i < SB_COUNT(intervals); i++) {
        expect_both_sides(FLOAT_TYPE, (normal_law){0, 1, intervals[i][0], intervals[i][1]}, count);
    }
    expect_both_sides(FLOAT_TYPE, (normal_law){10, 0.5, 9.5, 10.25}, count);
    expect_both_sides(FLOAT_TYPE, (normal_law){-20, 8, 4, 100}, count);
}
END_TEST

/* The interval starts at 0 and the draws are near 1, so that every type resolves them. The rate is
 * computed another way from 2^30 on. */
START_TEST(far_tails_have_the_exact_law) {
    const double distances[] = {8, 40, 1e3, 1e6, 0x1p29, 0x1p31, 1e18};
    const double widths[] = {0.001, 1.2, 1.3, INFINITY};
    for (int i = 0; i < SB_COUNT(distances) * SB_COUNT(widths); i++) {
        const double far = distances[i / SB_COUNT(widths)], width = widths[i % SB_COUNT(widths)];
        expect_both_sides(FLOAT_TYPE, (normal_law){-far * far, far, 0, width}, DRAWS / 4);
    }
}
END_TEST

START_TEST(differences_may_overflow) {
    const double most = largest_value(FLOAT_TYPE);
    expect_both_sides(FLOAT_TYPE, (normal_law){0, most, -most, most}, DRAWS);
    expect_both_sides(FLOAT_TYPE, (normal_law){-most, most, -most, most}, DRAWS);
    expect_both_sides(FLOAT_TYPE, (normal_law){-most, most, most / 2, most}, DRAWS);
}
END_TEST

/* Up to distances that overflow. */
START_TEST(a_point_or_a_remote_bound_is_drawn_itself) {
    const sb_type type = FLOAT_TYPE;
    const double huge = largest_value(compute_type(type));
    const double normals[][2] = {
        {3, 1},     {0, 1},    {-1e6, 1},     {-huge / 4, 1},
        {-huge, 1}, {huge, 1}, {-huge, 0.25}, {0, smallest_value(compute_type(type))}};
    for (int i = 0; i < SB_COUNT(normals); i++) {
        const normal_law point = {normals[i][0], normals[i][1], 3, 3};
        expect_within(draw(type, point, FEW_DRAWS), FEW_DRAWS, 3, 3);
    }
    expect_within(draw(type, (normal_law){-huge, 1, 3, 4}, FEW_DRAWS), FEW_DRAWS, 3, 3);
    expect_within(draw(type, (normal_law){huge, 0.25, -HUGE_VAL, 3}, FEW_DRAWS), FEW_DRAWS, 3, 3);
}
END_TEST

/* Each element has one of several intervals, in a seeded order. */
START_TEST(each_element_keeps_its_own_interval) {
    enum { KINDS = 5, COUNT = KINDS * DRAWS };
    const normal_law laws[KINDS] = {
        {0, 1, -1, 2}, {0, 1, 0.5, 1}, {0, 1, 3, INFINITY}, {0, 1, -2.5, -0.25}, {0, 1, -2, 2}};
    double *low = new_doubles(COUNT), *high = new_doubles(COUNT), *own = new_doubles(COUNT);
    for (uint64_t i = 0; i < COUNT; i++) {
        low[i] = laws[seeded_bits(1, i) % KINDS].low;
        high[i] = laws[seeded_bits(1, i) % KINDS].high;
    }
    const double *draws = RESULTS("truncated_normal",
                                  {ARG("low", tensor_of_doubles(FLOAT_TYPE, SHAPE(COUNT), low)),
                                   ARG("high", tensor_of_doubles(FLOAT_TYPE, SHAPE(COUNT), high))},
                                  .key = KEY(6));
    expect_independent_neighbours(draws, COUNT);
    for (int kind = 0; kind < KINDS; kind++) {
        int count = 0;
        for (int i = 0; i < COUNT; i++) {
            own[count] = draws[i];
            count += low[i] == laws[kind].low;
        }
        expect_independent_neighbours(own, count);
        expect_law(FLOAT_TYPE, laws[kind], own, count);
    }
}
END_TEST

static double count_within(const double *draws, int count, double low, double high) {
    double inside = 0;
    for (int i = 0; i < count; i++) {
        inside += draws[i] >= low && draws[i] <= high;
    }
    return inside;
}

START_TEST(the_default_is_two_deviations_without_piles) {
    const normal_law law = {0, 1, -2, 2};
    const double cells[][2] = {{-2, -1.99}, {-0.001, 0.001}, {1.99, 2}};
    double *draws = RESULTS("truncated_normal", .dtype = DTYPE(FLOAT_TYPE), .key = KEY(6),
                            .shape = SHAPE(MANY_DRAWS));
    ck_assert_double_eq_tol(deviation_of(draws, MANY_DRAWS), 0.879626, 0.005);
    for (int i = 0; i < SB_COUNT(cells); i++) {
        const double low = round_to(FLOAT_TYPE, cells[i][0]),
                     high = round_to(FLOAT_TYPE, cells[i][1]);
        const double mass = normal_cdf((long double)(high + ulp_at(FLOAT_TYPE, high) / 2), &law) -
                            normal_cdf((long double)(low - ulp_at(FLOAT_TYPE, low) / 2), &law);
        expect_likely(rate_p(count_within(draws, MANY_DRAWS, low, high), MANY_DRAWS, mass), "pile");
    }
    expect_law(FLOAT_TYPE, law, draws, DRAWS);
}
END_TEST

START_TEST(the_default_inverts_its_second_draw) {
    const int bits = word_bits(FLOAT_TYPE);
    const sb_key key = reference_op_key(KEY(6), "truncated_normal");
    const double *found = draw(FLOAT_TYPE, (normal_law){1, 0.25, 0.5, 1.5}, FEW_DRAWS);
    for (int i = 0; i < FEW_DRAWS; i++) {
        const uint64_t word = reference_sub_draw_word(key, bits, (uint64_t)i, 1) << (64 - bits);
        const double z = libm_two_sigma_quantile((double)(int64_t)word * 0x1p-63);
        expect_near(FLOAT_TYPE, found[i], 1 + z / 4, 4 * ulp_at(compute_type(FLOAT_TYPE), 1),
                    "truncated_normal", i);
    }
}
END_TEST

START_TEST(a_missing_bound_follows_mean_and_std) {
    const argument bounds[] = {ARG("low", 4.5), ARG("high", 4.5)};
    for (int i = 0; i < 2; i++) {
        double *draws = RESULTS("truncated_normal", {ARG("mean", 5), ARG("std", 0.5), bounds[i]},
                                .dtype = DTYPE(FLOAT_TYPE), .shape = SHAPE(DRAWS));
        expect_law(FLOAT_TYPE, (normal_law){5, 0.5, i ? 4 : 4.5, i ? 4.5 : 6}, draws, DRAWS);
    }
}
END_TEST

START_TEST(a_default_bound_may_overflow) {
    const double largest = FLOAT_TYPE == SB_FLOAT64 ? DBL_MAX : (double)FLT_MAX,
                 std = largest * 0.6;
    const double *draws = RESULTS("truncated_normal", {ARG("std", std), ARG("low", -1)},
                                  .dtype = DTYPE(FLOAT_TYPE), .shape = SHAPE(DRAWS));
    double under_std = 0;
    for (int i = 0; i < DRAWS; i++) {
        under_std += draws[i] < std;
    }
    expect_within(draws, DRAWS, -1, largest);
    ck_assert_double_eq_tol(under_std / DRAWS, erf(M_SQRT1_2) / erf(M_SQRT2), 2 / sqrt(DRAWS));
}
END_TEST

START_TEST(an_interval_far_narrower_than_std_is_uniform) {
    const double std = FLOAT_TYPE == SB_FLOAT64 ? 1e308 : 1e30, high = 1e-20;
    const double *draws = draw(FLOAT_TYPE, (normal_law){0, std, 0, high}, DRAWS);
    expect_within(draws, DRAWS, 0, high * (1 + 1e-7));
    ck_assert_double_eq_tol(mean_of(draws, DRAWS) / high, 0.5, 1.2 / sqrt(DRAWS));
    ck_assert_double_eq_tol(deviation_of(draws, DRAWS) / high, sqrt(1.0 / 12), 1 / sqrt(DRAWS));
}
END_TEST

START_TEST(a_bound_at_the_others_default_is_refused) {
    ck_assert_int_eq(TRY("truncated_normal", {ARG("low", 2)}, .shape = SHAPE(3)).code,
                     SB_BAD_VALUE);
    ck_assert_ptr_nonnull(strstr(sb_last_error(), "high is mean + 2 std"));
    expect_bad_value((request){"truncated_normal", .dtype = DTYPE(SB_FLOAT32)}, "high", 1, -2);
}
END_TEST

START_TEST(a_tail_has_its_mean) {
    const double *draws = draw(FLOAT_TYPE, (normal_law){0, 1, 5.5, 1e6}, 4 * DRAWS);
    ck_assert_double_eq_tol(mean_of(draws, 4 * DRAWS), 5.67141, 0.003);
}
END_TEST

START_TEST(remote_bounds_get_no_draws) {
    const double *draws = draw(FLOAT_TYPE, (normal_law){0, 0.02, -2, 2}, MANY_DRAWS);
    expect_within(draws, MANY_DRAWS, -0.13, 0.13);
    ck_assert_double_eq_tol(deviation_of(draws, MANY_DRAWS), 0.02, 0.0002);
}
END_TEST

START_TEST(bad_parameters_are_flagged) {
    const request asked = {
        "truncated_normal", {ARG("low", 1), ARG("high", INFINITY)}, .dtype = DTYPE(FLOAT_TYPE)};
    expect_bad_mean_and_std("truncated_normal", FLOAT_TYPE);
    expect_bad_value(asked, "std", 1, 0);
    expect_bad_value(asked, "low", 1, NAN);
    expect_bad_value(asked, "low", 1, INFINITY);
    expect_bad_value(asked, "high", 2, NAN);
    expect_bad_value(asked, "high", 2, 0.5);
    expect_bad_value((request){asked.op, .dtype = asked.dtype}, "low", 1, 2.5);
}
END_TEST

START_TEST(an_interval_without_a_value_is_flagged) {
    const double ulp = ulp_at(FLOAT_TYPE, 1);
    const request asked = {
        "truncated_normal", {ARG("low", 1 + ulp / 4)}, .dtype = DTYPE(FLOAT_TYPE)};
    expect_bad_value(asked, "high", 1 + ulp, 1 + ulp * 0.75);
}
END_TEST

TEST_SUITE(truncated_normal) {
    add_float_test(tests, every_method_has_the_exact_law);
    add_float_test(tests, far_tails_have_the_exact_law);
    add_float_test(tests, differences_may_overflow);
    add_float_test(tests, a_point_or_a_remote_bound_is_drawn_itself);
    add_float_test(tests, each_element_keeps_its_own_interval);
    add_float_test(tests, the_default_is_two_deviations_without_piles);
    add_float_test(tests, the_default_inverts_its_second_draw);
    add_float_test(tests, a_missing_bound_follows_mean_and_std);
    tcase_add_loop_test(tests, a_default_bound_may_overflow, SB_FLOAT32, SB_FLOAT64 + 1);
    tcase_add_loop_test(tests, an_interval_far_narrower_than_std_is_uniform, SB_FLOAT32,
                        SB_FLOAT64 + 1);
    tcase_add_test(tests, a_bound_at_the_others_default_is_refused);
    add_float_test(tests, a_tail_has_its_mean);
    add_float_test(tests, remote_bounds_get_no_draws);
    add_float_test(tests, bad_parameters_are_flagged);
    tcase_add_loop_test(tests, an_interval_without_a_value_is_flagged, SB_FLOAT16, SB_BFLOAT16 + 1);
}
