#include "tests/oracle/tokens.h"

static const char op[] = "categorical_probs";

/* The kept classes are a prefix of the ranking, whose length only rounding may move. */
static void expect_row(sb_type type, const double *logits, int classes, filters by,
                       const double *found) {
    const double depth = type == SB_FLOAT64 ? 690 : 80, leeway = 1 + 40 * epsilon_of(type);
    int kept = 0;
    for (int i = 0; i < classes; i++) {
        kept += found[i] > 0;
    }
    ck_assert_int_ge(kept, reference_kept(logits, classes, by, 1 / leeway, depth));
    ck_assert_int_le(kept, reference_kept(logits, classes, by, leeway, depth));
    double *exact = new_doubles(classes);
    reference_law(logits, classes, by.temperature, kept, exact);
    for (int i = 0; i < classes; i++) {
        const double error =
            (4 - 2 * log(exact[i] + DBL_MIN)) * epsilon_of(type) + classes * 0x1p-50;
        expect_near(type, found[i], exact[i], error * exact[i], "probability", i);
    }
}

static void expect_filtered_softmax(const tensor *logits, filters by) {
    const int classes = (int)logits->shape.extents[1];
    request asked = filtered_request(op, logits, by);
    const double *values = download_doubles(logits), *narrow = download_doubles(run_clean(&asked));
    asked.dtype = DTYPE(compute_type(logits->type));
    const double *wide = download_doubles(run_clean(&asked));
    for (int64_t at = 0; at < logits->count; at += classes) {
        expect_row(compute_type(logits->type), values + at, classes, by, wide + at);
    }
    for (int64_t at = 0; at < logits->count; at++) {
        expect_same(narrow[at], round_to(logits->type, wide[at]), at);
    }
}

START_TEST(the_law_is_that_of_a_full_sort) {
    for_each_awkward_case(FLOAT_TYPE, expect_filtered_softmax);
}
END_TEST

/* The longer row has more than one tile in each segment of the CPU's driver. */
START_TEST(ties_go_to_the_lower_index) {
    const int lengths[] = {16, 2048, 1 << 18};
    for (int i = 0; i < SB_COUNT(lengths); i++) {
        const int classes = lengths[i];
        const filters quarter[] = {
            {1, classes / 4, 1, 0}, {1, 0, 0.25, 0}, {1, classes / 2, 0.5, 1}};
        const tensor *flat = tensor_of_doubles(SB_FLOAT32, SHAPE(classes), new_doubles(classes));
        for (int by = 0; by < SB_COUNT(quarter); by++) {
            const request asked = filtered_request(op, flat, quarter[by]);
            const double *found = download_doubles(run_clean(&asked));
            expect_within(found, classes / 4, 4.0 / classes, 4.0 / classes);
            expect_within(found + classes / 4, classes / 4 * 3, 0, 0);
        }
    }
}
END_TEST

START_TEST(extremes_do_not_overflow) {
    const double most = largest_value(FLOAT_TYPE), least = smallest_value(compute_type(FLOAT_TYPE));
    const tensor *logits = TENSOR(FLOAT_TYPE, SHAPE(4), -most, most, 0, most);
    const filters all[] = {{1, 0, 1, 0}, {least, 0, 1, 0}, {least, 3, 0.9, 0}};
    for (int by = 0; by < SB_COUNT(all); by++) {
        const request asked = filtered_request(op, logits, all[by]);
        assert_same_bits(run_clean(&asked), TENSOR(FLOAT_TYPE, SHAPE(4), 0, 0.5, 0, 0.5));
    }
}
END_TEST

START_TEST(bad_rows_are_nan) {
    const double logits[5][2] = {{1, 1}, {0, NAN}, {HUGE_VAL, 0}, {-HUGE_VAL, -HUGE_VAL}, {0, 0}};
    const outcome result =
        RUN_ALL(op, {ARG("logits", tensor_of_doubles(FLOAT_TYPE, SHAPE(5, 2), &logits[0][0]))});
    const double *found = download_doubles(result.outputs[0]);
    ck_assert(result.bad_count == 3 && result.first_bad == 1);
    for (int at = 0; at < 10; at++) {
        expect_same(found[at], at < 2 || at >= 8 ? 0.5 : (double)NAN, at);
    }
}
END_TEST

TEST_SUITE(categorical_probs) {
    add_float_test(tests, the_law_is_that_of_a_full_sort);
    tcase_add_test(tests, ties_go_to_the_lower_index);
    add_float_test(tests, extremes_do_not_overflow);
    add_float_test(tests, bad_rows_are_nan);
}
