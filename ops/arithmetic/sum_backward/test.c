#include "tests/oracle/chances.h"

START_TEST(each_term_gets_its_sums_gradient) {
    enum { ROWS = 3, TERMS = 4, COLUMNS = 37 };
    const int64_t size[] = {ROWS, TERMS, COLUMNS};
    const double *grad = seeded_values(FLOAT_TYPE, 1, ROWS * COLUMNS);
    for (int keepdims = 0; keepdims < 2; keepdims++) {
        const shape of = keepdims ? SHAPE(ROWS, 1, COLUMNS) : SHAPE(ROWS, COLUMNS);
        const tensor *spread = RUN(
            "sum_backward", {ARG("grad", tensor_of_doubles(FLOAT_TYPE, of, grad)), ARG("axis", -2),
                             ARG("keepdims", keepdims), ARG("size", sb_sizes_value(size, 3))});
        const double *found = download_doubles(spread);
        ck_assert(spread->count == (int64_t)ROWS * TERMS * COLUMNS);
        for (int i = 0; i < spread->count; i++) {
            ck_assert(found[i] == grad[i / (TERMS * COLUMNS) * COLUMNS + i % COLUMNS]);
        }
    }
}
END_TEST

START_TEST(without_a_size_the_axes_come_back_with_extent_1) {
    const tensor *grad = TENSOR(SB_FLOAT32, SHAPE(2), 5, 6);
    const tensor *row = RUN("sum_backward", {ARG("grad", grad), ARG("axis", -2)});
    ck_assert(row->dl.ndim == 2 && row->dl.shape[0] == 1 && row->dl.shape[1] == 2);
    ck_assert(download_doubles(row)[1] == 6);
}
END_TEST

TEST_SUITE(sum_backward) {
    add_float_test(tests, each_term_gets_its_sums_gradient);
    tcase_add_test(tests, without_a_size_the_axes_come_back_with_extent_1);
}
