/* The distribution functions against SciPy's. */
#include "gammas.h"

static const struct {
    cdf_function *cdf;
    double x, parameters[2], expected, tolerance;
} known[] = {
    {gamma_cdf, 0.001, {0.1, 1}, 0.52676856839245, 1e-12},
    {gamma_cdf, 9, {2.5, 3}, 0.69378108158672, 1e-12},
    {gamma_cdf, 1030, {1000, 1}, 0.82891190388239, 1e-12},
    {gamma_cdf, 1000500, {1e+06, 1}, 0.6915504757715, 1e-4},
    {log_gamma_cdf, -2e+15, {1e-15, 1}, 0.13533528323661, 1e-12},
    {chisquare_cdf, 7, {3}, 0.92810222750353, 1e-12},
    {student_t_cdf, -1000000, {0.1}, 0.10484119468057, 1e-12},
    {student_t_cdf, 1.5, {4}, 0.896, 1e-12},
    {student_t_cdf, 1.5, {1e+300}, 0.93319279873114, 1e-12},
    {beta_cdf, 0.25, {0.01, 0.03}, 0.74207076140914, 1e-12},
    {beta_cdf, 0.75, {20, 5}, 0.24664844107857, 1e-12},
    {beta_cdf, 0.250125, {1e+06, 3e+06}, 0.71819188844524, 1e-4},
    {log_beta_cdf, -3, {0.5, 7}, 0.59384029560951, 1e-12},
};

START_TEST(agrees_with_scipy) {
    ck_assert_double_eq_tol(known[_i].cdf((long double)known[_i].x, known[_i].parameters),
                            known[_i].expected, known[_i].tolerance);
}
END_TEST

TEST_SUITE(gamma_cdfs) {
    tcase_add_loop_test(tests, agrees_with_scipy, 0, SB_COUNT(known));
}
