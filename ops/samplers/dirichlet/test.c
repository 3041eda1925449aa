#include "tests/oracle/gammas.h"

enum { ROWS = 1 << 12, COLUMNS = 4 };

static double *draw(sb_type type, const double *alpha, bool logs) {
    const tensor *given = tensor_of_doubles(compute_type(type), SHAPE(COLUMNS), alpha);
    return RESULTS("dirichlet", {ARG("alpha", given), ARG("log", logs)}, .key = KEY(5),
                   .dtype = DTYPE(type), .shape = SHAPE(ROWS, COLUMNS));
}

static double *column_of(const double *draws, int column) {
    double *taken = new_doubles(ROWS);
    for (int row = 0; row < ROWS; row++) {
        taken[row] = draws[row * COLUMNS + column];
    }
    return taken;
}

/* A share is a beta variate of its own alpha against the sum of the others. */
static void expect_beta_shares(sb_type type, const double *alpha, bool logs) {
    const double *draws = draw(type, alpha, logs);
    for (int column = 0; column < COLUMNS; column++) {
        double shapes[2] = {0, 0};
        for (int other = 0; other < COLUMNS; other++) {
            shapes[other != column] += alpha[other];
        }
        cdf_function *cdf = logs ? log_beta_cdf : beta_cdf;
        if (shapes[0] > 0) {
            expect_likely(kolmogorov_p(column_of(draws, column), ROWS, type, cdf, shapes),
                          "a share");
        }
    }
}

/* The method changes at an alpha of 1. */
START_TEST(shares_have_the_exact_law) {
    const double alphas[][COLUMNS] = {{0.999, 1, 5, 0.25}, {0.01, 0.03, 0, 0.02}, {0, 300, 2, 200}};
    for (int i = 0; i < SB_COUNT(alphas); i++) {
        expect_beta_shares(FLOAT_TYPE, alphas[i], false);
        expect_beta_shares(FLOAT_TYPE, alphas[i], true);
    }
}
END_TEST

/* Two shares' ratio is independent of their sum, of a third share, and of the other rows. */
START_TEST(shares_have_the_joint_law) {
    const double alpha[] = {0.5, 2, 1, 3};
    const double *draws = draw(FLOAT_TYPE, alpha, false);
    double *ratios = column_of(draws, 0), *sums = column_of(draws, 1);
    for (int row = 0; row < ROWS; row++) {
        sums[row] += ratios[row];
        ratios[row] /= sums[row];
    }
    expect_likely(independence_p(ratios, sums, ROWS), "a ratio and its sum");
    expect_likely(independence_p(ratios, column_of(draws, 2), ROWS), "a ratio and a third share");
    expect_independent_neighbours(ratios, ROWS);
    expect_likely(kolmogorov_p(ratios, ROWS, FLOAT_TYPE, beta_cdf, alpha), "a ratio");
}
END_TEST

START_TEST(rows_add_up_to_one) {
    const sb_type type = FLOAT_TYPE;
    const double alphas[] = {smallest_value(type), 1e-3, 1, largest_value(type)};
    const int64_t columns[] = {1, 3, 20000};
    for (int i = 0; i < SB_COUNT(alphas) * SB_COUNT(columns); i++) {
        const int count = (int)columns[i / SB_COUNT(alphas)];
        const double *row = RESULTS("dirichlet", {ARG("alpha", alphas[i % SB_COUNT(alphas)])},
                                    .key = KEY(i), .dtype = DTYPE(type), .shape = SHAPE(count));
        long double sum = 0;
        for (int column = 0; column < count; column++) {
            sum += (long double)row[column];
        }
        expect_within(row, count, 0, 1);
        ck_assert_ldouble_eq_tol(sum, 1,
                                 (4 + sqrt(count) * (type == SB_FLOAT64)) * epsilon_of(type));
    }
}
END_TEST

START_TEST(tiny_alphas_pick_a_corner) {
    const sb_type type = FLOAT_TYPE;
    const double least = smallest_value(compute_type(type));
    const double alphas[][COLUMNS] = {{1e-5, 1e-5, 1e-5, 1e-5},
                                      {least, 4 * least, 2 * least, least}};
    for (int i = 0; i < SB_COUNT(alphas); i++) {
        const double *alpha = alphas[i], *draws = draw(type, alpha, false);
        double corners[COLUMNS] = {0}, chances[COLUMNS];
        for (int at = 0; at < ROWS * COLUMNS; at++) {
            corners[at % COLUMNS] += draws[at] == 1;
            chances[at % COLUMNS] =
                alpha[at % COLUMNS] / (alpha[0] + alpha[1] + alpha[2] + alpha[3]);
        }
        ck_assert_double_gt(mean_of(corners, COLUMNS) * COLUMNS, 0.995 * ROWS);
        expect_likely(chi_square_p(corners, chances, COLUMNS), "the corners");
        expect_within(draw(type, alpha, true), ROWS * COLUMNS, -largest_value(type), 0);
    }
}
END_TEST

START_TEST(an_alpha_of_zero_gives_zero) {
    const double alpha[] = {0, 0, 0.5, -0.0};
    const double *shares = draw(FLOAT_TYPE, alpha, false), *logs = draw(FLOAT_TYPE, alpha, true);
    for (int at = 0; at < ROWS * COLUMNS; at++) {
        expect_same(shares[at], at % COLUMNS == 2, at);
        expect_same(logs[at], log(at % COLUMNS == 2), at);
    }
}
END_TEST

START_TEST(a_bad_alpha_flags_its_row) {
    const tensor *alpha =
        TENSOR(FLOAT_TYPE, SHAPE(6, 2), 1, 2, 1, NAN, 0, 0, -1, 1, 1, INFINITY, 3, 0);
    const outcome flagged = RUN_ALL("dirichlet", {ARG("alpha", alpha)});
    const double *found = download_doubles(flagged.outputs[0]);
    ck_assert(flagged.bad_count == 4 && flagged.first_bad == 1);
    for (int at = 0; at < 12; at++) {
        ck_assert_int_eq(isnan(found[at]) != 0, at >= 2 && at < 10);
    }
}
END_TEST

START_TEST(the_last_axis_must_be_whole) {
    request asked = {"dirichlet", {ARG("alpha", 1)}};
    expect_refused(asked, "a last axis that is not empty");
    asked.shape = SHAPE(3, 0);
    expect_refused(asked, "a last axis that is not empty");
    asked.shape = SHAPE(2);
    asked.keys = TENSOR(SB_UINT32, SHAPE(2, 4), 1, 2, 3, 4, 5, 6, 7, 8);
    expect_refused(asked, "stop before the last axis");

    const int64_t full[] = {3, 4}, fewer[] = {3, 2}, end[] = {0, 3}, backwards[] = {1, -1};
    const sb_region parts[] = {{sizeof(sb_region), 2, full, NULL, fewer},
                               {sizeof(sb_region), 2, full, end, full, backwards}};
    for (int i = 0; i < SB_COUNT(parts); i++) {
        expect_refused((request){"dirichlet", {ARG("alpha", 1)}, .region = &parts[i]},
                       "the last axis whole and in order");
    }
}
END_TEST

TEST_SUITE(dirichlet) {
    add_float_test(tests, shares_have_the_exact_law);
    add_wide_float_test(tests, shares_have_the_joint_law);
    add_wide_float_test(tests, rows_add_up_to_one);
    add_float_test(tests, tiny_alphas_pick_a_corner);
    add_float_test(tests, an_alpha_of_zero_gives_zero);
    add_float_test(tests, a_bad_alpha_flags_its_row);
    tcase_add_test(tests, the_last_axis_must_be_whole);
}
