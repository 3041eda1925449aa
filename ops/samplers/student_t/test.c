#include "tests/oracle/gammas.h"

enum { DRAWS = 1 << 12 };

static const sampler student_t = {"student_t", {"df"}, student_t_cdf, false};

/* The method changes at 2. At the first df, many draws are past the finite range. */
START_TEST(has_the_exact_law) {
    const double degrees[] = {0.002, 0.1, 1, 1.999, 2, 5, 1000};
    for (int i = 0; i < SB_COUNT(degrees); i++) {
        expect_law_at(student_t, FLOAT_TYPE, degrees[i], 0);
    }
}
END_TEST

START_TEST(a_huge_df_has_the_exact_law) {
    expect_law_at(student_t, FLOAT_TYPE, 1e12, 0);
    expect_law_at(student_t, FLOAT_TYPE, largest_value(FLOAT_TYPE), 0);
}
END_TEST

START_TEST(the_tails_have_their_mass) {
    expect_cells_at(student_t, FLOAT_TYPE, 0.5, 0);
    expect_cells_at(student_t, FLOAT_TYPE, 2, 0);
}
END_TEST

START_TEST(a_tiny_df_gives_either_end_of_the_range) {
    const sb_type type = FLOAT_TYPE;
    const double degrees[] = {1e-15, smallest_value(compute_type(type))};
    for (int i = 0; i < SB_COUNT(degrees); i++) {
        const double *draws = draw_from(student_t, type, (double[]){degrees[i], 0}, DRAWS);
        int lowest = 0, highest = 0;
        for (int j = 0; j < DRAWS; j++) {
            lowest += draws[j] == -largest_value(type);
            highest += draws[j] == largest_value(type);
        }
        ck_assert_int_eq(lowest + highest, DRAWS);
        expect_likely(rate_p(highest, DRAWS, 0.5), "signs");
    }
}
END_TEST

START_TEST(each_element_keeps_its_own_df) {
    expect_mixed_laws(student_t, FLOAT_TYPE, (const double[]){0.5, 2, 30}, 0);
}
END_TEST

START_TEST(a_bad_df_is_flagged) {
    expect_positive_parameters(student_t, FLOAT_TYPE);
}
END_TEST

TEST_SUITE(student_t) {
    add_float_test(tests, has_the_exact_law);
    add_wide_float_test(tests, a_huge_df_has_the_exact_law);
    add_wide_float_test(tests, the_tails_have_their_mass);
    add_float_test(tests, a_tiny_df_gives_either_end_of_the_range);
    add_wide_float_test(tests, each_element_keeps_its_own_df);
    add_float_test(tests, a_bad_df_is_flagged);
}
