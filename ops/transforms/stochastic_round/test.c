#include "tests/oracle/chances.h"
#include "tests/oracle/exact.h"
#include "tests/oracle/planted_words.h"

enum { COUNT = 1 << 14, MANY = 1 << 16 };

static request rounding(sb_type type, const tensor *x) {
    return (request){"stochastic_round", {ARG("x", x)}, .dtype = DTYPE(type), .key = CHANCE_KEY};
}

static double *rounded(sb_type type, const tensor *x) {
    const request asked = rounding(type, x);
    return download_doubles(run_clean(&asked));
}

/* An element's u: the top 31 bits of its first word, and of the four of its retry. */
static void read_u(mpfr_ptr u, word_place place) {
    const sb_key key = reference_op_key(place.key, "stochastic_round");
    const uint64_t element = (uint64_t)place.element;
    mpfr_set_ui(u, 0, MPFR_RNDN);
    for (int word = 3; word >= -1; word--) {
        const uint64_t bits = word < 0 ? reference_word(key, 32, element)
                                       : reference_retry_word(key, 32, element, 1, word);
        mpfr_add_ui(u, u, bits >> 1, MPFR_RNDN);
        mpfr_div_2ui(u, u, 31, MPFR_RNDN);
    }
}

static double exact_result(sb_type type, double x, word_place place) {
    if (!isfinite(x)) {
        return x;
    }
    EXACT(u);
    read_u(u, place);
    const double gap = ulp_at(type, x), steps = fabs(x) / gap, whole = floor(steps);
    const bool up = mpfr_cmp_d(u, steps - whole) < 0;
    return copysign(round_to(type, (whole + up) * gap), x);
}

static void expect_exact(sb_type type, const double *x) {
    const double *found = rounded(type, tensor_of_doubles(SB_FLOAT32, SHAPE(COUNT), x));
    for (int i = 0; i < COUNT; i++) {
        expect_same(found[i], exact_result(type, x[i], (word_place){CHANCE_KEY, i}), i);
    }
}

/* Bit patterns of every binade, then the edges of the type's range. */
START_TEST(x_goes_up_where_u_is_below_its_fraction) {
    const sb_type type = FLOAT_TYPE;
    const double most = largest_value(type), least = smallest_value(type);
    const double edges[] = {0,
                            0x1p-149,
                            least / 2,
                            least,
                            least * 1.5,
                            0x1.fffp-15,
                            0x1p-14,
                            1,
                            most,
                            most + ulp_at(type, most) / 2,
                            largest_value(SB_FLOAT32),
                            HUGE_VAL,
                            NAN};
    double *x = new_doubles(COUNT);
    for (int i = 0; i < COUNT; i++) {
        const uint64_t bits = seeded_bits(1, (uint64_t)i);
        const double edge = edges[i % SB_COUNT(edges)];
        x[i] = i < COUNT / 8 ? copysign(edge, i % 2 - 0.5)
                             : decode_element(SB_FLOAT32, (uint32_t)bits);
    }
    expect_exact(type, x);
}
END_TEST

/* Neighbouring float32 values on both sides of each element's own threshold. */
START_TEST(the_threshold_is_exact) {
    const sb_type type = FLOAT_TYPE;
    const double starts[] = {1, 0, 5 * smallest_value(type)};
    double *x = new_doubles(COUNT);
    for (int i = 0; i < COUNT; i++) {
        const double start = starts[i % SB_COUNT(starts)];
        const double threshold =
            start + first_bits("stochastic_round", type, (uint64_t)i) * ulp_at(type, start);
        x[i] = (i % 2 ? value_above : value_below)(SB_FLOAT32, threshold);
    }
    expect_exact(type, x);
}
END_TEST

/* Where u's first digit is 0 or 1, float32 has the bits to tell the later ones apart. */
START_TEST(later_digits_settle_a_tie) {
    for (uint64_t digit = 0; digit < 2; digit++) {
        const word_place place = place_of_word("stochastic_round", 32, 2 * digit);
        EXACT(u);
        read_u(u, place);
        const double threshold = mpfr_get_d(u, MPFR_RNDN) * 0x1p-24;
        const tensor *below = filled(SB_FLOAT32, 1, value_below(SB_FLOAT32, threshold));
        const tensor *above = filled(SB_FLOAT32, 1, value_above(SB_FLOAT32, threshold));
        ck_assert_double_eq(result_at(rounding(SB_FLOAT16, below), place), 0);
        ck_assert_double_eq(result_at(rounding(SB_FLOAT16, above), place), 0x1p-24);
    }
}
END_TEST

/* The first is 1 + 2^-9 for bfloat16, which goes to 1.0078125. */
START_TEST(a_quarter_of_the_way_goes_up_one_time_in_four) {
    const sb_type type = FLOAT_TYPE;
    const double starts[] = {1, 0, 3 * smallest_value(type)};
    for (int i = 0; i < SB_COUNT(starts); i++) {
        const double start = starts[i], gap = ulp_at(type, start);
        const double *found = rounded(type, filled(SB_FLOAT32, MANY, start + gap / 4));
        expect_within(found, MANY, start, start + gap);
        expect_likely(rate_p((mean_of(found, MANY) - start) / gap * MANY, MANY, 0.25), "rate");
        expect_independent_neighbours(found, MANY);
    }
}
END_TEST

/* A carry must turn no NaN into an infinity or a zero. */
START_TEST(every_nan_stays_nan) {
    const uint32_t bits[] = {0x7F800001, 0x7FFFFFFF, 0xFF800001, 0xFFFFFFFF};
    const double *found = rounded(FLOAT_TYPE, tensor_of_elements(SB_FLOAT32, SHAPE(4), bits));
    for (int i = 0; i < SB_COUNT(bits); i++) {
        ck_assert_double_nan(found[i]);
    }
}
END_TEST

TEST_SUITE(stochastic_round) {
    tcase_add_loop_test(tests, x_goes_up_where_u_is_below_its_fraction, SB_FLOAT16,
                        SB_BFLOAT16 + 1);
    tcase_add_loop_test(tests, the_threshold_is_exact, SB_FLOAT16, SB_BFLOAT16 + 1);
    tcase_add_loop_test(tests, a_quarter_of_the_way_goes_up_one_time_in_four, SB_FLOAT16,
                        SB_BFLOAT16 + 1);
    tcase_add_loop_test(tests, every_nan_stays_nan, SB_FLOAT16, SB_BFLOAT16 + 1);
    tcase_add_test(tests, later_digits_settle_a_tie);
}
