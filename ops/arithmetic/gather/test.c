#include "tests/oracle/expect.h"

START_TEST(copies_the_named_rows_and_gives_zeros_for_no_row) {
    const tensor *rows =
        RUN("gather", {ARG("x", TENSOR(FLOAT_TYPE, SHAPE(3, 2), 1, 2, 3, 4, NAN, -0.0)),
                       ARG("indices", TENSOR(SB_INT64, SHAPE(2, 2), 2, -1, 0, 3))});
    const double expected[] = {NAN, -0.0, 0, 0, 1, 2, 0, 0};
    ck_assert(rows->dl.ndim == 3 && rows->count == SB_COUNT(expected));
    for (int i = 0; i < SB_COUNT(expected); i++) {
        expect_same(download_doubles(rows)[i], expected[i], i);
    }
}
END_TEST

TEST_SUITE(gather) {
    add_float_test(tests, copies_the_named_rows_and_gives_zeros_for_no_row);
}
