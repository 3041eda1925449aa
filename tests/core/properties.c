/* The fuzz targets, on seeded random bytes. */
#include "core.h"
#include "tests/fuzz/fuzz.h"

enum { INPUT_BYTES = 512 };

/* The first byte picks the op. A target that only met refusals, or none, would show little. */
static void try_inputs(fuzz_target *try_input, int first_byte, int count) {
    fuzz_rig rig = open_rig(test_target.name, path_of_fixture("puppet.so"));
    uint64_t state = (uint64_t)first_byte, words[INPUT_BYTES / sizeof(uint64_t)];
    uint8_t *bytes = (uint8_t *)words;
    int accepted = 0;
    for (int input = 0; input < count; input++) {
        for (size_t i = 0; i < COUNT(words); i++) {
            words[i] = next_random(&state);
        }
        bytes[0] = first_byte < 0 ? bytes[0] : (uint8_t)first_byte;
        const size_t mark = scratch_mark();
        accepted += try_input(&rig, &(byte_source){bytes, sizeof words});
        release_scratch(mark);
    }
    close_rig(&rig);
    ck_assert_msg(accepted > count / 20 && accepted < count, "%d of %d were accepted", accepted,
                  count);
}

START_TEST(any_call) {
    try_inputs(fuzz_calls, _i, 400);
}
END_TEST

START_TEST(any_descriptor) {
    try_inputs(fuzz_descriptors, _i, 60);
}
END_TEST

START_TEST(any_shape_info) {
    try_inputs(fuzz_shape_info, -1, 50000);
}
END_TEST

/* The target for calls runs the scalar build too, which is all that a sanitizer's run has. */
TEST_SUITE(properties) {
    if (!on_gpu() && (on_fast_target() || quick)) {
        tcase_add_loop_test(tests, any_call, 0, count_ops());
        tcase_add_loop_test(tests, any_descriptor, 0, count_ops());
        tcase_add_test(tests, any_shape_info);
    }
}
