#include "tests/oracle/gammas.h"

enum { FEW_DRAWS = 1 << 9 };

static const sampler chisquare = {"chisquare", {"df"}, chisquare_cdf, false};

/* The method changes at 2. */
START_TEST(has_the_exact_law) {
    const double degrees[] = {0.02, 1, 1.999, 2, 3, 30, 2000};
    for (int i = 0; i < SB_COUNT(degrees); i++) {
        expect_law_at(chisquare, FLOAT_TYPE, degrees[i], 0);
    }
}
END_TEST

START_TEST(the_tails_have_their_mass) {
    expect_cells_at(chisquare, FLOAT_TYPE, 1, 0);
    expect_cells_at(chisquare, FLOAT_TYPE, 2, 0);
    expect_cells_at(chisquare, FLOAT_TYPE, 1e10, 0);
}
END_TEST

START_TEST(extremes_stay_in_range) {
    const sb_type type = FLOAT_TYPE;
    double tiny[2] = {smallest_value(compute_type(type))};
    double huge[2] = {largest_value(compute_type(type))};
    const double least = smallest_value(type), most = largest_value(type);
    expect_within(draw_from(chisquare, type, tiny, FEW_DRAWS), FEW_DRAWS, least, least);
    expect_within(draw_from(chisquare, type, huge, FEW_DRAWS), FEW_DRAWS, most, most);
}
END_TEST

START_TEST(each_element_keeps_its_own_df) {
    expect_mixed_laws(chisquare, FLOAT_TYPE, (const double[]){1, 2, 9}, 0);
}
END_TEST

START_TEST(a_bad_df_is_flagged) {
    expect_positive_parameters(chisquare, FLOAT_TYPE);
}
END_TEST

TEST_SUITE(chisquare) {
    add_float_test(tests, has_the_exact_law);
    add_wide_float_test(tests, the_tails_have_their_mass);
    add_float_test(tests, extremes_stay_in_range);
    add_wide_float_test(tests, each_element_keeps_its_own_df);
    add_float_test(tests, a_bad_df_is_flagged);
}
