/* libnd4j's shapeInfo. The words are written out by hand, from its format. */
#include <stdlib.h>

#include "core.h"

enum { FLOAT = 8192, EMPTY = 8, UNSIGNED = 8388608, C = 99, F = 102 };

typedef struct {
    size_t count;
    int64_t words[SB_MAX_SHAPE_INFO + 2];
} shape_info;

#define INFO(...)                                                                                  \
    {                                                                                              \
        sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {                                      \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static DLTensor read_info(const shape_info *info) {
    DLTensor described = {0};
    ck_assert_msg(sb_tensor_from_shape_info(info->words, info->count, &described) == SB_OK, "%s",
                  sb_last_error());
    return described;
}

static void assert_written_as(const DLTensor *described, const shape_info *expected) {
    shape_info written = {expected->count};
    ck_assert_int_eq(sb_tensor_to_shape_info(described, written.words, &written.count), SB_OK);
    ck_assert_uint_eq(written.count, expected->count);
    for (size_t i = 0; i < COUNT(written.words); i++) {
        ck_assert_int_eq(written.words[i], expected->words[i]);
    }
}

START_TEST(layouts_survive_a_round_trip) {
    static const shape_info all[] = {INFO(3, 2, 3, 4, 12, 4, 1, FLOAT, 1, C),
                                     INFO(3, 2, 3, 4, 1, 2, 6, FLOAT, 1, F),
                                     INFO(2, 2, 3, 6, 2, FLOAT, 2, C),
                                     INFO(2, 2, 3, 3, 6, FLOAT, 3, F),
                                     INFO(2, 2, 3, 5, 1, FLOAT, 0, C),
                                     INFO(2, 2, 3, 0, 1, FLOAT, 0, C),
                                     INFO(1, 5, -1, FLOAT, 0, C),
                                     INFO(3, 4, 1, 2, 2, 77, 1, FLOAT, 1, C),
                                     INFO(2, 0, 3, 3, 1, FLOAT | EMPTY, 1, C),
                                     INFO(0, 0, 1, FLOAT, 1, C)};
    for (size_t i = 0; i < COUNT(all); i++) {
        const DLTensor described = read_info(&all[i]);
        ck_assert_int_eq(described.ndim, all[i].words[0]);
        ck_assert_ptr_eq(described.shape, all[i].words + 1);
        ck_assert_ptr_eq(described.strides, all[i].words + 1 + described.ndim);
        assert_written_as(&described, &all[i]);
    }
    const DLTensor dense = {NULL, HOST, 3, DTYPE(SB_FLOAT32), (int64_t[]){2, 3, 4}};
    assert_written_as(&dense, &all[0]);
}
END_TEST

START_TEST(every_dtype_has_its_flags) {
    static const int64_t flags[SB_TYPE_COUNT] = {524288,
                                                 32768,
                                                 65536,
                                                 131072,
                                                 262144,
                                                 32768 + UNSIGNED,
                                                 65536 + UNSIGNED,
                                                 131072 + UNSIGNED,
                                                 262144 + UNSIGNED,
                                                 4096,
                                                 2048,
                                                 8192,
                                                 16384};
    for (int type = 0; type < SB_TYPE_COUNT; type++) {
        const shape_info info = INFO(1, 3, 1, flags[type], 1, C);
        const DLTensor described = read_info(&info);
        ck_assert_int_eq(sb_type_of(described.dtype), type);
        assert_written_as(&described, &info);
    }
}
END_TEST

START_TEST(scalars_empties_and_views) {
    static const shape_info old = INFO(0, FLOAT, 1, C), empty = INFO(0, 0, 1, FLOAT | EMPTY, 1, C),
                            view = INFO(1, 3, 2, FLOAT | 33554432, -1, F);
    ck_assert_int_eq(read_info(&old).ndim, 0);
    ck_assert(read_info(&empty).ndim == 1 && read_info(&empty).shape[0] == 0);
    ck_assert_int_eq(read_info(&view).strides[0], 2);
    const DLTensor scalar = read_info(&old);
    shape_info written = {.count = 4};
    ck_assert_int_eq(sb_tensor_to_shape_info(&scalar, written.words, &written.count), SB_OK);
    ck_assert_uint_eq(written.count, 4);
    ck_assert_mem_eq(written.words, old.words, sizeof old.words);
}
END_TEST

START_TEST(an_op_fills_an_f_ordered_buffer) {
    static const shape_info info = INFO(2, 2, 4, 1, 2, 131072 + UNSIGNED, 1, F);
    tensor *buffer = blank(SB_UINT32, SHAPE(8)), *out = alias(buffer);
    ck_assert_int_eq(sb_tensor_from_shape_info(info.words, info.count, &out->dl), SB_OK);
    RUN("bits", .key = KEY(42), .outputs = {out});
    /* Row 1 has cuRAND's words after curand_init(42, 0, 4). */
    const uint32_t *words = download(buffer);
    ck_assert(words[1] == 4242219303 && words[3] == 1404726525 && words[7] == 1951270651);
}
END_TEST

START_TEST(malformed_words_are_refused) {
    static const struct {
        shape_info info;
        sb_code code;
        const char *words;
    } all[] = {{INFO(-1, FLOAT, 1, C), SB_BAD_VALUE, "the rank is -1"},
               {INFO(33, FLOAT, 1, C), SB_BAD_VALUE, "the rank is 33"},
               {INFO(2, 3, 1, FLOAT, 1, C), SB_BAD_VALUE, "count is 6; needs 8"},
               {INFO(1, FLOAT, 1, C), SB_BAD_VALUE, "count is 4; needs 6"},
               {INFO(0), SB_BAD_VALUE, "count is 1; needs 4 or 6"},
               {INFO(1, 3, 1, FLOAT, 1, C + 256), SB_BAD_VALUE, "the order is 355"},
               {INFO(1, -3, 1, FLOAT, 1, C), SB_BAD_VALUE, "not negative"},
               {INFO(2, 1L << 40, 1L << 40, 0, 0, FLOAT, 1, C), SB_BAD_VALUE, "2^48 elements"},
               {INFO(1, 3, INT64_MIN, FLOAT, 1, C), SB_BAD_VALUE, "strides that span"},
               {INFO(1, 3, 1, FLOAT | EMPTY, 1, C), SB_BAD_VALUE, "flagged empty"},
               {INFO(1, 3, 1, 0, 1, C), SB_BAD_TYPE, "the flags are 0"},
               {INFO(1, 3, 1, FLOAT | 16384, 1, C), SB_BAD_TYPE, "one float"},
               {INFO(1, 3, 1, FLOAT | UNSIGNED, 1, C), SB_BAD_TYPE, "one float"},
               {INFO(1, 3, 1, FLOAT | 2, 1, C), SB_BAD_TYPE, "dense"},
               {INFO(1, 3, 1, FLOAT | 512, 1, C), SB_BAD_TYPE, "dense"},
               {INFO(1, 3, 1, 1048576, 1, C), SB_BAD_TYPE, "dense"}};
    DLTensor described = {0};
    for (size_t i = 0; i < COUNT(all); i++) {
        assert_error(sb_tensor_from_shape_info(all[i].info.words, all[i].info.count, &described),
                     all[i].code, all[i].words);
        ck_assert(described.ndim == 0 && !described.shape && described.dtype.bits == 0);
    }
    assert_error(sb_tensor_from_shape_info(NULL, 4, &described), SB_BAD_VALUE, "needs words");
    assert_error(sb_tensor_from_shape_info(all[0].info.words, 4, NULL), SB_BAD_VALUE, "a tensor");
}
END_TEST

START_TEST(malformed_tensors_are_refused) {
    DLTensor given = {NULL, HOST, 1, DTYPE(SB_FLOAT32), (int64_t[]){2}};
    int64_t words[5] = {0};
    size_t count = COUNT(words);
    assert_error(sb_tensor_to_shape_info(&given, words, &count), SB_BAD_VALUE, "is 5; needs 6");
    given.ndim = 33;
    assert_error(sb_tensor_to_shape_info(&given, words, &count), SB_BAD_VALUE, "a rank from");
    given.dtype.lanes = 4;
    assert_error(sb_tensor_to_shape_info(&given, words, &count), SB_BAD_TYPE, "4 lanes");
    assert_error(sb_tensor_to_shape_info(&given, words, NULL), SB_BAD_VALUE, "a count");
    ck_assert(count == COUNT(words) && words[0] == 0);
}
END_TEST

/* Whatever is accepted must read back alike. The words are on the heap, for a sanitizer's sake. */
START_TEST(any_words_are_safe) {
    static const int64_t odd[] = {0,        1,         2,        -1, 32, C, F, FLOAT | EMPTY,
                                  1L << 48, INT64_MAX, INT64_MIN};
    static const int64_t sound[] = {3, 2, 3, 4, 12, 4, 1, FLOAT, 1, C};
    enum { TRIALS = 20000, DRAWS = 5 };
    const uint32_t *draw = download(RUN("bits", .key = KEY(6), .shape = SHAPE(TRIALS, DRAWS)));
    int accepted = 0;
    for (int trial = 0; trial < TRIALS; trial++, draw += DRAWS) {
        const size_t count = trial % 2 ? COUNT(sound) : 1 + draw[0] % COUNT(sound);
        int64_t *words = memcpy(malloc(count * sizeof *words), sound, count * sizeof *words);
        words[draw[1] % count] = odd[draw[2] % COUNT(odd)];
        words[draw[3] % count] = odd[draw[4] % COUNT(odd)];
        DLTensor first = {0};
        if (sb_tensor_from_shape_info(words, count, &first) == SB_OK) {
            shape_info again = {SB_MAX_SHAPE_INFO};
            ck_assert_int_eq(sb_tensor_to_shape_info(&first, again.words, &again.count), SB_OK);
            ck_assert_int_eq(read_info(&again).ndim, first.ndim);
            ck_assert_mem_eq(again.words + 1, first.shape, 2 * (size_t)first.ndim * sizeof *words);
            accepted++;
        }
        free(words);
    }
    ck_assert(accepted > TRIALS / 20 && accepted < TRIALS / 2);
}
END_TEST

TEST_SUITE(shape_info) {
    tcase_add_test(tests, layouts_survive_a_round_trip);
    tcase_add_test(tests, every_dtype_has_its_flags);
    tcase_add_test(tests, scalars_empties_and_views);
    tcase_add_test(tests, an_op_fills_an_f_ordered_buffer);
    tcase_add_test(tests, malformed_words_are_refused);
    tcase_add_test(tests, malformed_tensors_are_refused);
    tcase_add_test(tests, any_words_are_safe);
}
