/* The fuzz targets, on seeded random bytes, and on a corpus that libFuzzer has grown. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "core.h"
#include "tests/fuzz/fuzz.h"

enum { INPUT_BYTES = 512 };

typedef struct {
    fuzz_target *try_input;
    fuzz_rig rig;
    int counts[VERDICT_COUNT];
} tally;

static tally start_tally(fuzz_target *try_input) {
    return (tally){try_input, open_rig(test_target.name, path_of_fixture("puppet.so"))};
}

static verdict count_input(tally *so_far, const void *bytes, size_t size) {
    const size_t mark = scratch_mark();
    const verdict found = so_far->try_input(&so_far->rig, &(byte_source){bytes, size});
    release_scratch(mark);
    so_far->counts[found]++;
    return found;
}

/* Returns how many inputs were accepted. */
static int end_tally(tally *all) {
    close_rig(&all->rig);
    ck_assert_msg(all->counts[DIFFERENT] == 0, "%d inputs differ", all->counts[DIFFERENT]);
    return all->counts[ACCEPTED] + all->counts[RAN_BACKWARD];
}

/* The first byte picks the op. Returns how many inputs ran a backward pass. */
static int try_inputs(fuzz_target *try_input, int first_byte, int count) {
    tally all = start_tally(try_input);
    uint64_t state = (uint64_t)first_byte, words[INPUT_BYTES / sizeof(uint64_t)];
    uint8_t *bytes = (uint8_t *)words;
    for (int input = 0; input < count; input++) {
        for (size_t i = 0; i < COUNT(words); i++) {
            words[i] = next_random(&state);
        }
        bytes[0] = first_byte < 0 ? bytes[0] : (uint8_t)first_byte;
        count_input(&all, words, sizeof words);
    }
    /* A target that met only refusals, or none, would show little. */
    const int accepted = end_tally(&all);
    ck_assert_msg(accepted > count / 12 && accepted < count, "%d of %d were accepted", accepted,
                  count);
    return all.counts[RAN_BACKWARD];
}

START_TEST(any_call) {
    const sb_op *op = sb_get_op(test_target.context, (size_t)_i);
    ck_assert_int_eq(try_inputs(fuzz_calls, _i, 400) > 0, has_derivative(op));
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

START_TEST(each_call_of_a_corpus) {
    char pattern[FILENAME_MAX];
    (void)snprintf(pattern, sizeof pattern, "%s/*", getenv("FUZZ_CORPUS"));
    glob_t files;
    ck_assert_msg(glob(pattern, 0, NULL, &files) == 0, "nothing matches %s", pattern);
    tally all = start_tally(fuzz_calls);
    for (char **path = files.gl_pathv; *path; path++) {
        uint8_t bytes[8 * INPUT_BYTES];
        FILE *file = fopen(*path, "rb");
        ck_assert_msg(file, "cannot open %s", *path);
        const size_t size = fread(bytes, 1, sizeof bytes, file);
        (void)fclose(file);
        if (all.rig.verbose) {
            (void)fprintf(stderr, "%s\n", *path);
        }
        if (count_input(&all, bytes, size) == DIFFERENT) {
            (void)fprintf(stderr, "  that was %s\n", *path);
        }
    }
    const size_t count = files.gl_pathc;
    globfree(&files);
    const int accepted = end_tally(&all);
    printf("%zu inputs: %d ran, %d of them with a backward pass\n", count, accepted,
           all.counts[RAN_BACKWARD]);
}
END_TEST

/* The target for calls runs the scalar build too, which is all that a sanitizer's run has. */
TEST_SUITE(properties) {
    if (getenv("FUZZ_CORPUS")) {
        tcase_add_test(tests, each_call_of_a_corpus);
    } else if (on_gpu()) {
        tcase_add_loop_test(tests, any_call, 0, count_ops());
    } else if (on_fast_target() || quick) {
        tcase_add_loop_test(tests, any_call, 0, count_ops());
        tcase_add_loop_test(tests, any_descriptor, 0, count_ops());
        tcase_add_test(tests, any_shape_info);
    }
}
