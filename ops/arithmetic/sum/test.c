#include "tests/oracle/chances.h"
#include "tests/oracle/exact.h"

/* The order that the op promises, over `size` terms, of which those from `count` on are zeros. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static double add_pairs(sb_type type, const double *terms, int64_t count, int64_t size) {
    if (count <= 0 || size == 1) {
        return count > 0 ? terms[0] : 0;
    }
    const int64_t half = size / 2;
    const double left = add_pairs(type, terms, count, half);
    const double right = count > half ? add_pairs(type, terms + half, count - half, half) : 0;
    return type == SB_FLOAT64 ? left + right : (double)((float)left + (float)right);
}

/* Each sum is over the axes whose bits are set. Together they reach every way to share the work. */
static const struct {
    int64_t extents[3];
    unsigned axes;
} cases[] = {{{1, 1, 70001}, 7}, {{3, 5, 4100}, 4}, {{4200, 1, 19}, 1}, {{9000, 1, 3}, 3},
             {{70, 3, 530}, 5},  {{5, 70, 530}, 2}, {{40, 9, 3}, 5},    {{30, 20, 5}, 4},
             {{2, 3, 16}, 0},    {{4, 0, 9}, 2},    {{0, 3, 9}, 2},     {{64, 2, 64}, 1},
             {{50, 2, 196}, 5},  {{200, 2, 49}, 5}, {{11, 1, 768}, 4},  {{90, 2, 12}, 5},
             {{300, 1, 132}, 1}};

static void expect_sums(sb_type type, const int64_t *extents, unsigned summed) {
    int64_t axes[3], count = 1, outputs = 1;
    size_t axis_count = 0;
    for (int axis = 0; axis < 3; axis++) {
        *(summed >> axis & 1 ? &count : &outputs) *= extents[axis];
        axes[axis_count] = axis % 2 ? axis - 3 : axis;
        axis_count += summed >> axis & 1;
    }
    const double *x = seeded_values(type, 5, (int)(count * outputs));
    double *terms = new_doubles(count * outputs);
    for (int64_t i = 0; i < count * outputs; i++) {
        const int64_t at[] = {i / extents[2] / extents[1], i / extents[2] % extents[1],
                              i % extents[2]};
        int64_t term = 0, output = 0;
        for (int axis = 0; axis < 3; axis++) {
            int64_t *number = summed >> axis & 1 ? &term : &output;
            *number = *number * extents[axis] + at[axis];
        }
        terms[output * count + term] = x[i];
    }
    const tensor *sums =
        RUN("sum", {ARG("x", tensor_of_doubles(type, SHAPE(extents[0], extents[1], extents[2]), x)),
                    ARG("axis", sb_sizes_value(axes, axis_count))});
    ck_assert(sums->count == outputs && sums->dl.ndim == 3 - (int)axis_count);
    const double *found = download_doubles(sums);
    for (int64_t i = 0; i < outputs; i++) {
        const double ordered = add_pairs(type, terms + i * count, count, 1 << 17) + 0;
        expect_same(found[i], round_to(type, ordered), i);
    }
}

START_TEST(adds_neighbouring_pairs) {
    for (int i = 0; i < SB_COUNT(cases); i++) {
        expect_sums(FLOAT_TYPE, cases[i].extents, cases[i].axes);
    }
    if (on_gpu()) { /* its threads take several runs only in a sum this large */
        expect_sums(FLOAT_TYPE, (const int64_t[]){100001, 1, 90}, 1);
    }
}
END_TEST

START_TEST(is_near_the_exact_sum) {
    enum { COUNT = 1 << 15, LEVELS = 15 };
    double *x = seeded_values(FLOAT_TYPE, 1, COUNT);
    EXACT(sum);
    mpfr_set_zero(sum, 1);
    for (int i = 0; i < COUNT; i++) {
        x[i] = fabs(x[i]) / 2;
        mpfr_add_d(sum, sum, round_to(FLOAT_TYPE, x[i]), MPFR_RNDN);
    }
    const double exact = mpfr_get_d(sum, MPFR_RNDN);
    const double *found =
        RESULTS("sum", {ARG("x", tensor_of_doubles(FLOAT_TYPE, SHAPE(COUNT), x))});
    expect_near(FLOAT_TYPE, found[0], exact, LEVELS * epsilon_of(FLOAT_TYPE) * exact, "sum", 0);
}
END_TEST

START_TEST(special_values_follow_ieee_and_zero_is_positive) {
    const tensor *x =
        TENSOR(FLOAT_TYPE, SHAPE(4, 2), -0.0, -0.0, HUGE_VAL, 1, HUGE_VAL, -HUGE_VAL, NAN, 1);
    const tensor *sums = RUN("sum", {ARG("x", x), ARG("axis", -1), ARG("keepdims", true)});
    const double expected[] = {0, HUGE_VAL, NAN, NAN};
    ck_assert(sums->dl.ndim == 2 && sums->dl.shape[1] == 1);
    for (int i = 0; i < SB_COUNT(expected); i++) {
        expect_same(download_doubles(sums)[i], expected[i], i);
    }
}
END_TEST

START_TEST(a_bad_axis_is_refused) {
    const tensor *x = TENSOR(SB_FLOAT32, SHAPE(1, 2), 1, 2);
    const int64_t twice[] = {1, -1};
    expect_refused((request){"sum", {ARG("x", x), ARG("axis", 2)}}, "axis");
    expect_refused((request){"sum", {ARG("x", x), ARG("axis", -3)}}, "axis");
    expect_refused((request){"sum", {ARG("x", x), ARG("axis", sb_sizes_value(twice, 2))}}, "axis");
}
END_TEST

TEST_SUITE(sum) {
    add_float_test(tests, adds_neighbouring_pairs);
    add_float_test(tests, is_near_the_exact_sum);
    add_float_test(tests, special_values_follow_ieee_and_zero_is_positive);
    tcase_add_test(tests, a_bad_axis_is_refused);
}
