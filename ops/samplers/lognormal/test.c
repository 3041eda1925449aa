#include "tests/oracle/exact.h"
#include "tests/oracle/expect.h"
#include "tests/oracle/normals.h"

enum { DRAWS = 1 << 10, MANY_DRAWS = 1 << 15 };

static double *draw(sb_type type, double mean, double std, int count) {
    return RESULTS("lognormal", {ARG("mean", mean), ARG("std", std)}, .dtype = DTYPE(type),
                   .key = KEY(5), .shape = SHAPE(count));
}

static double exact_exp(double x) {
    MPFR_DECL_INIT(y, 53);
    mpfr_set_d(y, x, MPFR_RNDN);
    mpfr_exp(y, y, MPFR_RNDN);
    return mpfr_get_d(y, MPFR_RNDN);
}

/* The last two lie around the type's least and largest value. */
START_TEST(draws_are_exponentials_of_normals) {
    const sb_type type = FLOAT_TYPE;
    const double least = smallest_value(type), most = largest_value(type);
    const double laws[][2] = {{0, 1}, {-1.5, 0}, {round(log(least)), 4}, {round(log(most)), 4}};
    for (int law = 0; law < SB_COUNT(laws); law++) {
        const double mean = laws[law][0], std = laws[law][1];
        const double *found = draw(type, mean, std, DRAWS);
        expect_within(found, DRAWS, least, most);
        for (int i = 0; i < DRAWS; i++) {
            const normal_draw own = reference_normal(reference_op_key(KEY(5), "lognormal"),
                                                     word_bits(type), (uint64_t)i);
            const double power = fma(own.z, std, mean);
            const double exact = clamp_to(exact_exp(power), least, most);
            const double relative = own.tolerance * std + fabs(power) * epsilon_of(type);
            const double slack = relative * exact + 2 * ulp_at(compute_type(type), exact);
            expect_near(type, found[i], exact, slack, "lognormal", i);
        }
    }
}
END_TEST

START_TEST(draws_stay_finite_and_positive) {
    const double least = smallest_value(FLOAT_TYPE), most = largest_value(FLOAT_TYPE);
    const double huge = largest_value(compute_type(FLOAT_TYPE));
    expect_within(draw(FLOAT_TYPE, -huge, 1, DRAWS), DRAWS, least, least);
    expect_within(draw(FLOAT_TYPE, huge, 1, DRAWS), DRAWS, most, most);
    expect_within(draw(FLOAT_TYPE, 0, huge, DRAWS), DRAWS, least, most);
}
END_TEST

static double cdf(long double x, const void *law) {
    return normal_cdf(logl(x), law);
}

START_TEST(the_law_is_lognormal) {
    const normal_law law = {0.5, 1.25, -HUGE_VAL, HUGE_VAL};
    double *draws = draw(FLOAT_TYPE, law.mean, law.std, MANY_DRAWS);
    expect_independent_neighbours(draws, MANY_DRAWS);
    expect_likely(kolmogorov_p(draws, MANY_DRAWS, FLOAT_TYPE, cdf, &law), "lognormal");
}
END_TEST

START_TEST(bad_parameters_are_flagged) {
    expect_bad_mean_and_std("lognormal", FLOAT_TYPE);
}
END_TEST

TEST_SUITE(lognormal) {
    add_float_test(tests, draws_are_exponentials_of_normals);
    add_float_test(tests, draws_stay_finite_and_positive);
    add_float_test(tests, the_law_is_lognormal);
    add_float_test(tests, bad_parameters_are_flagged);
}
