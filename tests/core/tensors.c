/* Tensors as hosts really hand them over. The harness crosses layouts with every op; here the
 * expected words are cuRAND's. */
#include <sys/mman.h>

#include "core.h"

START_TEST(every_layout_holds_curands_words) {
    static const uint32_t words[] = {1384897786, 789797596, 65372763, 100262428};
    /* Elements 1001 to 1004. */
    const sb_region region = {sizeof region, 2, (int64_t[]){1000, 7}, (int64_t[]){142, 0},
                              (int64_t[]){2, 7}};
    const tensor *out =
        RUN("bits", .key = sb_make_key(42, 7), .region = &region, .output_layout = (layout)_i);
    ck_assert_mem_eq((const uint32_t *)download(out) + 7, words, sizeof words);
}
END_TEST

START_TEST(rank_0_and_rank_32) {
    shape deep = {SB_MAX_RANK};
    for (int axis = 0; axis < SB_MAX_RANK; axis++) {
        deep.extents[axis] = axis % 3 ? 1 : 2;
    }
    assert_same_bits(RUN("bits", .shape = deep, .output_layout = LAYOUT_TRANSPOSED),
                     RUN("bits", .shape = SHAPE(count_of(deep))));
    tensor *single = blank(SB_UINT32, RANK_0);
    single->dl.shape = single->dl.strides = NULL;
    ck_assert_double_eq(download_doubles(RUN("bits", .outputs = {single}))[0], 1713891541);
}
END_TEST

START_TEST(empty_tensors_need_no_data) {
    const tensor *empty = blank(SB_FLOAT32, SHAPE(0, 5));
    ck_assert_ptr_null(empty->dl.data);
    ck_assert_int_eq(RUN("dropout", {ARG("x", empty), ARG("p", 0.5)})->count, 0);
    const tensor *mean = RUN(
        "hl_gauss_loss", {ARG("logits", empty), ARG("targets", 0), ARG("low", 0), ARG("high", 1)});
    ck_assert_double_eq(download_doubles(mean)[0], 0);
}
END_TEST

START_TEST(bool_tensors) {
    const tensor *x = TENSOR(SB_FLOAT32, SHAPE(3), 1, 2, 3);
    assert_same_bits(RUN("dropout", {ARG("x", x), ARG("p", TENSOR(SB_BOOL, SHAPE(3), 0, 1, 0))}),
                     TENSOR(SB_FLOAT32, SHAPE(3), 1, 0, 3));
}
END_TEST

START_TEST(read_only_inputs) {
    enum { BYTES = 4096 };
    tensor *x = TENSOR(SB_FLOAT32, SHAPE(3), 1, 2, 3), *locked = alias(x);
    void *page = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(page, MAP_FAILED);
    memcpy(page, download(x), 3 * sizeof(float));
    ck_assert_int_eq(mprotect(page, BYTES, PROT_READ), 0);
    locked->dl.data = on_gpu() ? x->dl.data : page;
    sb_value value = VALUE(locked);
    value.flags = SB_READ_ONLY;
    assert_same_bits(RUN("dropout", {ARG("x", value), ARG("p", 0)}), x);
    ck_assert_int_eq(munmap(page, BYTES), 0);
}
END_TEST

/* Each band of rows must equal the same rows made as a small shard. */
START_TEST(fills_two_to_the_31_elements) {
    const shape full = SHAPE(65536, 32768), band = SHAPE(128, 32768);
    tensor *whole = blank(SB_UINT8, full), *shard = blank(SB_UINT8, band);
    RUN("bits", .outputs = {whole});
    for (int64_t origin[2] = {0}; origin[0] < full.extents[0]; origin[0] += band.extents[0]) {
        const sb_region region = {sizeof region, 2, full.extents, origin};
        assert_same_bits(slice_tensor(whole, origin, band, NULL),
                         RUN("bits", .region = &region, .outputs = {shard}));
    }
}
END_TEST

TEST_SUITE(tensors) {
    tcase_add_loop_test(tests, every_layout_holds_curands_words, 0, LAYOUT_COUNT);
    tcase_add_test(tests, rank_0_and_rank_32);
    tcase_add_test(tests, empty_tensors_need_no_data);
    tcase_add_test(tests, bool_tensors);
    tcase_add_test(tests, read_only_inputs);
    if (on_fast_target() && !quick) {
        tcase_add_test(tests, fills_two_to_the_31_elements);
    }
}
