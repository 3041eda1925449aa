/* The support code's own conversions, against values that IEEE 754 fixes. */
#include <math.h>

#include "tests/support/support.h"

static const struct {
    sb_type type;
    double value;
    uint64_t bits;
} known[] = {{SB_FLOAT16, 1, 0x3C00},
             {SB_FLOAT16, -65504, 0xFBFF},
             {SB_FLOAT16, 0x1p-24, 1},
             {SB_BFLOAT16, -2.5, 0xC020},
             {SB_BFLOAT16, INFINITY, 0x7F80},
             {SB_FLOAT32, 0x1.fffffcp-127, 0x7FFFFF},
             {SB_FLOAT64, 2, 0x4000000000000000},
             {SB_INT8, -3, 0xFD},
             {SB_UINT16, 65535, 0xFFFF}};

START_TEST(converts_known_values) {
    ck_assert_uint_eq(encode_element(known[_i].type, known[_i].value), known[_i].bits);
    ck_assert_double_eq(decode_element(known[_i].type, known[_i].bits), known[_i].value);
}
END_TEST

START_TEST(rounds_to_nearest_even) {
    ck_assert_uint_eq(encode_element(SB_FLOAT16, 1 + 0x1p-11), 0x3C00);
    ck_assert_uint_eq(encode_element(SB_FLOAT16, 1 + 0x3p-11), 0x3C02);
    ck_assert_uint_eq(encode_element(SB_FLOAT16, 65520), 0x7C00);
}
END_TEST

START_TEST(every_layout_keeps_values_and_notices_a_stray_write) {
    const double values[] = {1, 2, 3, 4, 5, 6};
    tensor *kept = new_tensor_in((layout)_i, test_target.device, SB_FLOAT16, SHAPE(2, 3));
    upload_doubles(kept, values);
    ck_assert_mem_eq(download_doubles(kept), values, sizeof values);
    ck_assert(guards_are_intact(kept));
    ck_assert(!guards_are_intact(slice_tensor(kept, (int64_t[]){0, 0}, SHAPE(2, 2), NULL)));
}
END_TEST

START_TEST(passes_arguments_by_name) {
    const tensor *std = TENSOR(SB_FLOAT32, SHAPE(2), 0, -1);
    const outcome result = RUN_ALL("normal", {ARG("std", std), ARG("mean", 3)});
    ck_assert_double_eq(download_doubles(result.outputs[0])[0], 3);
    ck_assert(result.bad_count == 1 && result.first_bad == 1);
}
END_TEST

TEST_SUITE(support) {
    tcase_add_loop_test(tests, converts_known_values, 0, sizeof known / sizeof *known);
    tcase_add_test(tests, rounds_to_nearest_even);
    tcase_add_loop_test(tests, every_layout_keeps_values_and_notices_a_stray_write, 0,
                        LAYOUT_COUNT);
    tcase_add_test(tests, passes_arguments_by_name);
}
