#include "tests/oracle/expect.h"
#include "tests/oracle/keys.h"

START_TEST(a_key_does_not_depend_on_n) {
    const int counts[] = {0, 1, 2, 7, 33, 1000};
    for (int i = 0; i < SB_COUNT(counts); i++) {
        const tensor *out = RUN("split", {ARG("n", counts[i])}, .key = seeded_key(0));
        const sb_key *found = download(out);
        ck_assert_int_eq(out->count, 4L * counts[i]);
        for (int index = 0; index < counts[i]; index++) {
            expect_key(found[index], reference_split(seeded_key(0), (uint64_t)index));
        }
    }
}
END_TEST

START_TEST(each_key_of_a_batch_splits_alone) {
    enum { KEYS = 21, N = 5 };
    const sb_key *found =
        download(RUN("split", {ARG("n", N)}, .keys = seeded_keys(SHAPE(3, 7, 4))));
    for (uint64_t i = 0; i < (uint64_t)KEYS * N; i++) {
        expect_key(found[i], reference_split(seeded_key(i / N), i % N));
    }
}
END_TEST

START_TEST(the_host_function_takes_any_index) {
    for (uint64_t shift = 0; shift < 64; shift++) {
        const uint64_t index = UINT64_MAX >> shift;
        expect_key(sb_key_split(seeded_key(shift), index),
                   reference_split(seeded_key(shift), index));
    }
}
END_TEST

START_TEST(every_input_bit_counts) {
    expect_avalanche(sb_key_split);
}
END_TEST

START_TEST(siblings_draw_independently) {
    enum { N = 1 << 14 };
    const tensor *keys = RUN("split", {ARG("n", N)}, .key = KEY(0));
    expect_independent_neighbours(RESULTS("uniform", .keys = keys, .shape = SHAPE(N)), N);
}
END_TEST

TEST_SUITE(split) {
    tcase_add_test(tests, a_key_does_not_depend_on_n);
    tcase_add_test(tests, each_key_of_a_batch_splits_alone);
    tcase_add_test(tests, the_host_function_takes_any_index);
    tcase_add_test(tests, every_input_bit_counts);
    tcase_add_test(tests, siblings_draw_independently);
}
