#include "tests/oracle/expect.h"
#include "tests/oracle/slopes.h"

enum { X, ALPHA, BETA, DRAWS = 3 };

/* Each of these changes its draw into the variate of a law that the oracle has. */
static void changed_law(exact_cdf *law, mpfr_ptr share, mpfr_srcptr x, mpfr_srcptr a,
                        mpfr_srcptr b) {
    mpfr_t at[3];
    const mpfr_srcptr values[] = {x, a, b};
    for (int i = 0; i < 3; i++) {
        mpfr_init2(at[i], mpfr_get_prec(share));
        mpfr_set(at[i], values[i], MPFR_RNDN);
    }
    law(share, at);
    mpfr_clears(at[0], at[1], at[2], NULL);
}

static void chisquare_law(mpfr_ptr share, mpfr_t *at) {
    EXACT(x);
    EXACT(a);
    mpfr_div_ui(x, at[X], 2, MPFR_RNDN);
    mpfr_log(x, x, MPFR_RNDN);
    mpfr_div_ui(a, at[ALPHA], 2, MPFR_RNDN);
    changed_law(log_gamma_law, share, x, a, a);
}

static void student_law(mpfr_ptr share, mpfr_t *at) {
    EXACT(x);
    EXACT(a);
    EXACT(b);
    mpfr_sqr(x, at[X], MPFR_RNDN);
    mpfr_div(x, at[ALPHA], x, MPFR_RNDN);
    mpfr_log(x, x, MPFR_RNDN);
    mpfr_div_ui(a, at[ALPHA], 2, MPFR_RNDN);
    mpfr_set_d(b, 0.5, MPFR_RNDN);
    changed_law(logit_beta_law, share, x, a, b);
}

static void log_beta_law(mpfr_ptr share, mpfr_t *at) {
    EXACT(x);
    mpfr_neg(x, at[X], MPFR_RNDN);
    mpfr_expm1(x, x, MPFR_RNDN);
    mpfr_log(x, x, MPFR_RNDN);
    mpfr_neg(x, x, MPFR_RNDN);
    changed_law(logit_beta_law, share, x, at[ALPHA], at[BETA]);
}

/* How the result follows from x: the derivative of one for the other. */
static double same(double x) {
    (void)x;
    return 1;
}

static double thrice_exp(double x) {
    return 3 * exp(x);
}

static double of_logit(double log_x) {
    return -1 / expm1(log_x);
}

static const struct {
    const char *law;
    exact_cdf *cdf;
    bool log;
    int moving;
    double (*chain)(double x);
    double x[DRAWS];
} cases[] = {{"gamma", log_gamma_law, true, ALPHA, same, {-30, 0.25, 2}},
             {"gamma", log_gamma_law, false, ALPHA, thrice_exp, {-30, 0.25, 2}},
             {"chisquare", chisquare_law, false, ALPHA, same, {0x1p-20, 1, 12}},
             {"student_t", student_law, false, ALPHA, same, {-40, 0.125, 3}},
             {"beta", log_beta_law, true, ALPHA, same, {-20, -1, -0x1p-12}},
             {"beta", log_beta_law, false, BETA, exp, {-20, -1, -0x1p-12}},
             {"dirichlet", log_beta_law, false, ALPHA, of_logit, {-20, -1, -0x1p-12}}};

START_TEST(a_draw_keeps_its_quantile) {
    const sb_type type = _i % 2 ? SB_FLOAT64 : SB_FLOAT32;
    const __typeof__(*cases) *each = &cases[_i / 2];
    const double grad[DRAWS] = {1, -0.5, 3}, alpha = 1.5, beta = 2.25;
    const double *found =
        RESULTS("implicit_backward",
                {ARG("grad", tensor_of_doubles(type, SHAPE(DRAWS), grad)),
                 ARG("x", tensor_of_doubles(type, SHAPE(DRAWS), each->x)), ARG("alpha", alpha),
                 ARG("beta", beta), ARG("scale", 3), ARG("law", each->law), ARG("log", each->log),
                 ARG("wrt", each->moving - ALPHA)});
    for (int i = 0; i < DRAWS; i++) {
        const double at[SLOPE_ARGUMENTS] = {each->x[i], alpha, beta};
        const double exact =
            exact_slope(each->cdf, at, each->moving) * each->chain(at[X]) * grad[i];
        expect_near(type, found[i], exact, fabs(exact) * (type == SB_FLOAT64 ? 1e-9 : 1e-7),
                    each->law, i);
    }
}
END_TEST

START_TEST(a_draw_that_underflows_has_no_gradient) {
    const double *found =
        RESULTS("implicit_backward",
                {ARG("grad", TENSOR(FLOAT_TYPE, SHAPE(1), 1)),
                 ARG("x", TENSOR(FLOAT_TYPE, SHAPE(2), -6e4, -HUGE_VAL)), ARG("alpha", 1e-20)});
    ck_assert(found[0] == 0 && found[1] == 0);
}
END_TEST

TEST_SUITE(implicit_backward) {
    tcase_add_loop_test(tests, a_draw_keeps_its_quantile, 0, 2 * SB_COUNT(cases));
    add_float_test(tests, a_draw_that_underflows_has_no_gradient);
}
