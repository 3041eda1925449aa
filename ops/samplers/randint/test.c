#include "tests/oracle/counts.h"

enum { FEW_DRAWS = 1001, DRAWS = 1 << 16 };
#define TOP_BIT (UINT64_C(1) << 63)

__extension__ typedef __int128 integer;
__extension__ typedef unsigned __int128 product;

static sb_value value_of(integer number) {
    return number < 0 ? VALUE((int64_t)number) : VALUE((uint64_t)number);
}

static request asking(sb_type type, integer low, integer high, int count) {
    return (request){"randint",
                     {ARG("low", value_of(low)), ARG("high", value_of(high))},
                     .dtype = DTYPE(type),
                     .key = KEY(10),
                     .shape = SHAPE(count)};
}

/* Lemire's method in 128-bit arithmetic, over Random123's words. */
static uint64_t reference_offset(product width, uint64_t element) {
    const sb_key key = reference_op_key(KEY(10), "randint");
    product scaled = reference_word(key, 64, element) * width;
    for (int attempt = 1; (uint64_t)scaled < ((product)1 << 64) % width; attempt++) {
        scaled = reference_retry_word(key, 64, element, attempt, 0) * width;
    }
    return (uint64_t)(scaled >> 64);
}

static void expect_reference(sb_type type, integer low, integer high) {
    const request asked = asking(type, low, high, FEW_DRAWS);
    const void *found = download(run_clean(&asked));
    const uint64_t kept = UINT64_MAX >> (64 - 8 * sb_type_size(type));
    for (int i = 0; i < FEW_DRAWS; i++) {
        const uint64_t expected = (uint64_t)low + reference_offset((product)(high - low), i);
        if (load_element(type, found, i) != (expected & kept)) {
            ck_abort_msg("[%g, %g): element %d differs", (double)low, (double)high, i);
        }
    }
}

static void expect_no_range(sb_type type, integer low, integer high) {
    if (low >= INT64_MIN && high >= INT64_MIN && low <= UINT64_MAX && high <= UINT64_MAX) {
        expect_refused(asking(type, low, high, 3), "a dtype that holds");
    }
}

START_TEST(every_range_of_a_dtype_is_drawn_and_no_other) {
    const sb_type type = _i;
    const integer values = (integer)1 << 8 * sb_type_size(type);
    const integer least = DTYPE(type).code == kDLInt ? -values / 2 : 0, past = least + values;
    const integer highest = past > UINT64_MAX ? UINT64_MAX : past;
    expect_reference(type, least, highest);
    expect_reference(type, least, least + 1);
    expect_reference(type, highest - 3, highest);
    expect_reference(type, least, least + values / 2);
    expect_reference(type, least + 5, least + values / 2 + 6); /* half retry, in 64 bits */
    expect_reference(type, 3, 100);
    expect_no_range(type, least - 1, 5);
    expect_no_range(type, 0, past + 1);
    expect_no_range(type, least, least);
    expect_no_range(type, 5, 4);
    expect_no_range(type, 5, -5);
    expect_no_range(type, -1, UINT64_MAX);
    expect_no_range(type, TOP_BIT, -1);
}
END_TEST

START_TEST(a_small_range_is_uniform) {
    enum { VALUES = 7 };
    const double *draws =
        RESULTS("randint", {ARG("low", -3), ARG("high", 4)}, .shape = SHAPE(DRAWS));
    double counts[VALUES] = {0}, masses[VALUES];
    expect_within(draws, DRAWS, -3, 3);
    for (int i = 0; i < DRAWS; i++) {
        counts[(int)draws[i] + 3]++;
        masses[i % VALUES] = 1.0 / VALUES;
    }
    expect_likely(chi_square_p(counts, masses, VALUES), "seven values");
    expect_independent_neighbours(draws, DRAWS);
}
END_TEST

/* A remainder would favour the lowest third, and a bare product the multiples of three. */
START_TEST(a_wide_range_has_no_bias) {
    const uint64_t third = _i ? TOP_BIT / 2 : 1000000000;
    const request asked = asking(SB_UINT64, 0, (integer)third * 3, DRAWS);
    const uint64_t *draws = download(run_clean(&asked));
    double lowest = 0, multiples = 0;
    for (int i = 0; i < DRAWS; i++) {
        lowest += draws[i] < third;
        multiples += draws[i] % 3 == 0;
    }
    expect_likely(rate_p(lowest, DRAWS, 1.0 / 3), "the lowest third");
    expect_likely(rate_p(multiples, DRAWS, 1.0 / 3), "multiples of three");
}
END_TEST

START_TEST(each_element_keeps_its_own_range) {
    const tensor *low = TENSOR(SB_INT16, SHAPE(6), -128, 127, -129, 7, 0, -1);
    const tensor *high = TENSOR(SB_UINT64, SHAPE(6), 128, 128, 0, 7, 0x1p63, 0);
    const outcome flagged = RUN_ALL("randint", {ARG("low", low), ARG("high", high)},
                                    .dtype = DTYPE(SB_INT8), .key = KEY(10));
    const int8_t *found = download(flagged.outputs[0]);
    const int8_t expected[] = {(int8_t)((int)reference_offset(256, 0) - 128), 127, -1, -1, -1, -1};
    ck_assert(flagged.bad_count == 3 && flagged.first_bad == 2);
    ck_assert_mem_eq(found, expected, sizeof expected);
}
END_TEST

TEST_SUITE(randint) {
    tcase_add_loop_test(tests, every_range_of_a_dtype_is_drawn_and_no_other, SB_INT8,
                        SB_UINT64 + 1);
    tcase_add_test(tests, a_small_range_is_uniform);
    tcase_add_loop_test(tests, a_wide_range_has_no_bias, 0, 2);
    tcase_add_test(tests, each_element_keeps_its_own_range);
}
