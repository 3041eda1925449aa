#include "tests/oracle/layers.h"

/* Rows and columns, which take one, two and three passes on each backend. */
static const int sizes[][2] = {{0, 3}, {1, 1}, {30, 1100}, {130, 37}, {300, 132}, {16400, 2}};

static void expect_gradients(sb_type type, int rows, int columns) {
    const sb_type wide = compute_type(type);
    const int count = rows * columns;
    const double *grad = seeded_values(type, 1, count), *x = seeded_values(type, 2, count);
    const double *mean = seeded_values(wide, 3, rows), *rstd = seeded_values(wide, 4, rows);
    const tensor *grads = tensor_of_doubles(type, SHAPE(rows, columns), grad);
    const outcome made =
        RUN_ALL("layer_norm_weight_backward",
                {ARG("grad", grads), ARG("x", tensor_of_doubles(type, SHAPE(rows, columns), x)),
                 ARG("mean", tensor_of_doubles(wide, SHAPE(rows), mean)),
                 ARG("rstd", tensor_of_doubles(wide, SHAPE(rows), rstd)), ARG("bias", true)});
    double *terms = new_doubles(count), *own = new_doubles(rows);
    for (int at = 0; at < count; at++) {
        const double y =
            round_to(wide, round_to(wide, x[at] - mean[at / columns]) * rstd[at / columns]);
        terms[at] = round_to(wide, grad[at] * y);
    }
    assert_same_bits(
        made.outputs[0],
        RUN("sum", {ARG("x", tensor_of_doubles(wide, SHAPE(rows, columns), terms)), ARG("axis", 0)},
            .dtype = DTYPE(type)));
    assert_same_bits(made.outputs[1], RUN("sum", {ARG("x", grads), ARG("axis", 0)}));
    for (int64_t row = 0; row < rows; row++) {
        own[row] = terms[row * columns];
    }
    expect_near(type, download_doubles(made.outputs[0])[0], exact_dot(own, NULL, rows),
                8 * epsilon_of(type) * sqrt(exact_dot(own, own, rows)), "sum", 0);
}

START_TEST(has_the_bits_of_sum) {
    for (int i = 0; i < SB_COUNT(sizes); i++) {
        expect_gradients(FLOAT_TYPE, sizes[i][0], sizes[i][1]);
    }
}
END_TEST

TEST_SUITE(layer_norm_weight_backward) {
    add_float_test(tests, has_the_bits_of_sum);
}
