#include "tests/oracle/expect.h"
#include "tests/oracle/normals.h"

enum { DRAWS = 1 << 10, MANY_DRAWS = 1 << 15 };

static double *draw(sb_type type, double mean, double std, int count) {
    return RESULTS("normal", {ARG("mean", mean), ARG("std", std)}, .dtype = DTYPE(type),
                   .key = KEY(4), .shape = SHAPE(count));
}

/* The last two overflow and underflow in places. */
START_TEST(draws_are_box_and_mullers) {
    const sb_type type = FLOAT_TYPE;
    const double most = largest_value(type);
    const double laws[][2] = {{0, 1}, {-3.5, 0.125}, {7, 0}, {0, most}, {0, smallest_value(type)}};
    for (int law = 0; law < SB_COUNT(laws); law++) {
        const double mean = laws[law][0], std = laws[law][1];
        const double *found = draw(type, mean, std, DRAWS);
        expect_within(found, DRAWS, -most, most);
        for (int i = 0; i < DRAWS; i++) {
            const normal_draw own =
                reference_normal(reference_op_key(KEY(4), "normal"), word_bits(type), (uint64_t)i);
            const double exact = clamp_to(fma(own.z, std, mean), -most, most);
            const double slack = own.tolerance * std + ulp_at(compute_type(type), exact);
            expect_near(type, found[i], exact, std == 0 ? 0 : slack, "normal", i);
        }
    }
}
END_TEST

START_TEST(the_law_is_normal) {
    const normal_law law = {1.5, 3, -HUGE_VAL, HUGE_VAL};
    double *draws = draw(FLOAT_TYPE, law.mean, law.std, MANY_DRAWS);
    expect_independent_neighbours(draws, MANY_DRAWS);
    expect_likely(kolmogorov_p(draws, MANY_DRAWS, FLOAT_TYPE, normal_cdf, &law), "normal");
}
END_TEST

/* Cells of half a sigma; the outer two hold all beyond 4. */
START_TEST(the_tails_have_their_mass) {
    enum { COUNT = 1 << 20, CELLS = 18, MIDDLE = CELLS / 2 };
    const normal_law law = {0, 1, -HUGE_VAL, HUGE_VAL};
    const double *draws = draw(FLOAT_TYPE, 0, 1, COUNT);
    double counts[CELLS] = {0}, probabilities[CELLS], below = 0;
    for (int i = 0; i < COUNT; i++) {
        counts[(int)clamp_to(2 * draws[i] + MIDDLE, 0, CELLS - 1)]++;
    }
    for (int cell = 0; cell < CELLS; cell++) {
        const double up_to = cell + 1 < CELLS ? normal_cdf((cell + 1 - MIDDLE) / 2.0L, &law) : 1;
        probabilities[cell] = up_to - below;
        below = up_to;
    }
    expect_likely(chi_square_p(counts, probabilities, CELLS), "cells");
    expect_likely(rate_p(counts[0] + counts[CELLS - 1], COUNT, 2 * probabilities[0]), "tails");
}
END_TEST

START_TEST(bad_parameters_are_flagged) {
    expect_bad_mean_and_std("normal", FLOAT_TYPE);
}
END_TEST

TEST_SUITE(normal) {
    add_float_test(tests, draws_are_box_and_mullers);
    add_float_test(tests, the_law_is_normal);
    tcase_add_loop_test(tests, the_tails_have_their_mass, SB_FLOAT32, SB_FLOAT64 + 1);
    add_float_test(tests, bad_parameters_are_flagged);
}
