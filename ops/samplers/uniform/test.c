#include "tests/oracle/expect.h"

enum { DRAWS = 1 << 12, MANY_DRAWS = 1 << 15 };

static request uniform(sb_type type, double low, double high, int count) {
    return (request){"uniform",
                     {ARG("low", low), ARG("high", high)},
                     .dtype = DTYPE(type),
                     .key = KEY(3),
                     .shape = SHAPE(count)};
}

static double *draw(sb_type type, double low, double high, int count) {
    const request asked = uniform(type, low, high, count);
    return download_doubles(run_clean(&asked));
}

/* Each draw is low + u (high - low) for its own word, as a value of the type in [low, high). */
static void expect_range(sb_type type, double low, double high) {
    const sb_type computed = compute_type(type);
    const int bits = word_bits(type), grid_bits = significand_bits(computed);
    const double *found = draw(type, low, high, DRAWS);
    low = round_to(computed, low);
    high = round_to(computed, high);
    const double least = value_above(type, value_below(SB_FLOAT64, low));
    const double most = value_below(type, high);
    const long double width = (long double)high - (long double)low;
    expect_within(found, DRAWS, least, most);
    for (int i = 0; i < DRAWS; i++) {
        const uint64_t word =
            reference_word(reference_op_key(KEY(3), "uniform"), bits, (uint64_t)i);
        const long double step = ldexpl(word >> (bits - grid_bits), -grid_bits) * width;
        const double exact = clamp_to((double)((long double)low + step), least, most);
        const double slack = (double)(step / 2) * epsilon_of(type) + ulp_at(computed, exact);
        expect_near(type, found[i], exact, slack, "uniform", i);
    }
}

START_TEST(draws_follow_their_words) {
    const double ranges[][2] = {{0, 1}, {1, 2}, {-1, 0}, {-3, 5}, {0.1, 0.3}, {-1000.3, -990.1}};
    for (int i = 0; i < SB_COUNT(ranges); i++) {
        expect_range(FLOAT_TYPE, ranges[i][0], ranges[i][1]);
    }
}
END_TEST

/* In a range of a few values, plain rounding would give `high` again and again. */
START_TEST(high_is_never_drawn) {
    const sb_type type = FLOAT_TYPE;
    const double tiny = smallest_value(type), most = largest_value(type);
    const double highs[] = {1, -1, 0, -0.0, 0.3, -0.3, 1000, tiny, 2 * tiny, -tiny, most};
    for (int i = 0; i < SB_COUNT(highs); i++) {
        double low = highs[i];
        for (int values = 1; values <= 3; values++) {
            low = value_below(type, round_to(compute_type(type), low));
            expect_range(type, low, highs[i]);
        }
    }
}
END_TEST

START_TEST(a_range_may_overflow) {
    const double most = largest_value(FLOAT_TYPE);
    const double most_computed = largest_value(compute_type(FLOAT_TYPE));
    expect_range(FLOAT_TYPE, -most, most);
    expect_range(FLOAT_TYPE, -most / 2, most);
    expect_range(FLOAT_TYPE, -most_computed, most_computed);
}
END_TEST

static double cdf(long double x, const void *unused) {
    (void)unused;
    return (double)((x + 3) / 8);
}

START_TEST(the_law_is_uniform) {
    double *draws = draw(FLOAT_TYPE, -3, 5, MANY_DRAWS);
    expect_independent_neighbours(draws, MANY_DRAWS);
    expect_likely(kolmogorov_p(draws, MANY_DRAWS, FLOAT_TYPE, cdf, NULL), "uniform");
}
END_TEST

START_TEST(bad_bounds_are_flagged) {
    const request asked = uniform(FLOAT_TYPE, 1, 2, 1);
    const double lows[] = {NAN, -HUGE_VAL, 2, 3}, highs[] = {NAN, HUGE_VAL, 1, 0};
    for (int i = 0; i < SB_COUNT(lows); i++) {
        expect_bad_value(asked, "low", 1, lows[i]);
        expect_bad_value(asked, "high", 2, highs[i]);
    }
}
END_TEST

START_TEST(a_range_without_a_value_is_flagged) {
    const sb_type type = FLOAT_TYPE;
    const double ulp = ulp_at(type, 1), most = largest_value(type);
    expect_bad_value(uniform(type, 0, 1 + ulp, 1), "low", 1, 1 + ulp * 0.75);
    expect_bad_value(uniform(type, -most * 1.001, 0, 1), "high", 0, -most);
}
END_TEST

TEST_SUITE(uniform) {
    add_float_test(tests, draws_follow_their_words);
    add_float_test(tests, high_is_never_drawn);
    add_float_test(tests, a_range_may_overflow);
    add_float_test(tests, the_law_is_uniform);
    add_float_test(tests, bad_bounds_are_flagged);
    tcase_add_loop_test(tests, a_range_without_a_value_is_flagged, SB_FLOAT16, SB_BFLOAT16 + 1);
}
