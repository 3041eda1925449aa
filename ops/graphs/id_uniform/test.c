#include <math.h>

#include "tests/oracle/exact.h"
#include "tests/oracle/expect.h"

#define SEED UINT64_C(0xFEDCBA9876543210)
#define SEED2 UINT64_C(43)

enum { IDS = 1 << 10, MANY = 1 << 16 };

/* With seed 42, the first has the word 2^32 - 1 or one close to it. */
static const uint64_t special_ids[] = {11135953, 0, UINT32_MAX, UINT64_C(1) << 34, UINT64_MAX};

static uint32_t word_of(uint64_t id, uint64_t seed) {
    return reference_block(sb_make_key(999961, seed), id >> 2).words[id % 4];
}

static uint64_t id_at(int index) {
    return index < SB_COUNT(special_ids) ? special_ids[index] : seeded_bits(1, index) >> index % 64;
}

static tensor *some_ids(void) {
    uint64_t ids[IDS];
    for (int i = 0; i < IDS; i++) {
        ids[i] = id_at(i);
    }
    return tensor_of_elements(SB_UINT64, SHAPE(IDS), ids);
}

static const double *of_first_ids(double r) {
    double *ids = new_doubles(MANY);
    for (int i = 0; i < MANY; i++) {
        ids[i] = i;
    }
    return RESULTS("id_uniform", {ARG("ids", tensor_of_doubles(SB_INT32, SHAPE(MANY), ids)),
                                  ARG("seed", SEED), ARG("seed2", SEED2), ARG("r", r)});
}

START_TEST(gives_graphbolts_values) {
    const tensor *ids = TENSOR(SB_INT64, SHAPE(4), 0, 1, 5, 11135953);
    assert_same_bits(RUN("id_uniform", {ARG("ids", ids), ARG("seed", 42)}),
                     TENSOR(SB_FLOAT32, SHAPE(4), 0.015498591, 0.7155437, 0.057340544, 1));
    expect_same(*RESULTS("id_uniform", {ARG("ids", 5), ARG("seed", 42)}), (double)0.057340544F, 0);
}
END_TEST

START_TEST(one_seed_equals_random123) {
    const double *found = RESULTS("id_uniform", {ARG("ids", some_ids()), ARG("seed", SEED)});
    for (int i = 0; i < IDS; i++) {
        expect_same(found[i], (double)((float)word_of(id_at(i), SEED) * 0x1p-32F + 0x1p-33F), i);
    }
}
END_TEST

START_TEST(the_ends_and_equal_seeds_give_one_seeds_bits) {
    const request first = {"id_uniform", {ARG("ids", some_ids()), ARG("seed", SEED)}};
    const request both = with_argument(first, (argument)ARG("seed2", SEED2));
    const request at_one = with_argument(both, (argument)ARG("r", 1));
    const request second = with_argument(first, (argument)ARG("seed", SEED2));
    const request unpaired = with_argument(first, (argument)ARG("r", 0.5));
    const request equal = with_argument(unpaired, (argument)ARG("seed2", SEED));
    assert_same_bits(run_clean(&both), run_clean(&first));
    assert_same_bits(run_clean(&at_one), run_clean(&second));
    assert_same_bits(run_clean(&unpaired), run_clean(&first));
    assert_same_bits(run_clean(&equal), run_clean(&first));
}
END_TEST

static double normal_of(uint32_t word) {
    const bool upper = word >> 31;
    EXACT(z);
    mpfr_set_d(z, ((upper ? ~word : word) + 0.5) * 0x1p-32, MPFR_RNDN);
    exact_normal_quantile(z, z, MPFR_RNDN);
    return mpfr_get_d(z, MPFR_RNDN) * (upper ? -1 : 1);
}

static const double rs[] = {0x1p-30, 0.125, 0.5, 0.875, 1 - 0x1p-24};

/* The bound of docs/graphs.md. Near r = 0 and r = 1 it also shows that the draws do not jump. */
START_TEST(two_seeds_follow_their_formula) {
    const double r = rs[_i];
    const double *found = RESULTS(
        "id_uniform", {ARG("ids", some_ids()), ARG("seed", 42), ARG("seed2", SEED), ARG("r", r)});
    for (int i = 0; i < IDS; i++) {
        const double z = cos(M_PI_2 * r) * normal_of(word_of(id_at(i), 42)) +
                         sin(M_PI_2 * r) * normal_of(word_of(id_at(i), SEED));
        const double tail = erfc(fabs(z) * M_SQRT1_2) / 2;
        expect_near(SB_FLOAT32, found[i], z > 0 ? 1 - tail : tail,
                    0x1p-23 * tail * (16 + 8 * z * z), "the blend", i);
    }
}
END_TEST

static double uniform_cdf(long double x, const void *parameters) {
    (void)parameters;
    return (double)x;
}

START_TEST(two_seeds_are_uniform_and_independent_across_ids) {
    double *draws = (double *)of_first_ids(rs[_i]);
    expect_independent_neighbours(draws, MANY);
    expect_likely(kolmogorov_p(draws, MANY, SB_FLOAT32, uniform_cdf, NULL), "uniformity");
}
END_TEST

START_TEST(r_outside_the_unit_interval_is_bad) {
    const request asked = {"id_uniform", {ARG("ids", 3), ARG("seed", 1), ARG("seed2", 2)}};
    expect_bad_value(asked, "r", 0.5, 1.5);
    expect_bad_value(asked, "r", 0.5, -0.5);
    expect_bad_value(asked, "r", 0.5, NAN);
}
END_TEST

TEST_SUITE(id_uniform) {
    tcase_add_test(tests, gives_graphbolts_values);
    tcase_add_test(tests, one_seed_equals_random123);
    tcase_add_test(tests, the_ends_and_equal_seeds_give_one_seeds_bits);
    tcase_add_loop_test(tests, two_seeds_follow_their_formula, 0, SB_COUNT(rs));
    tcase_add_loop_test(tests, two_seeds_are_uniform_and_independent_across_ids, 1, 4);
    tcase_add_test(tests, r_outside_the_unit_interval_is_bad);
}
