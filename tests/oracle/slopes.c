#include "slopes.h"

#include <stdbool.h>

#include <math.h>

static void partial_derivative(mpfr_ptr slope, exact_cdf *cdf, const double *at, int moving) {
    const double step = isfinite(at[moving]) && at[moving] != 0 ? at[moving] * 0x1p-72 : 0x1p-72;
    mpfr_t arguments[SLOPE_ARGUMENTS];
    EXACT(before);
    for (int i = 0; i < SLOPE_ARGUMENTS; i++) {
        mpfr_init2(arguments[i], mpfr_get_prec(before));
        mpfr_set_d(arguments[i], at[i], MPFR_RNDN);
    }
    cdf(before, arguments);
    mpfr_add_d(arguments[moving], arguments[moving], step, MPFR_RNDN);
    cdf(slope, arguments);
    mpfr_sub(slope, slope, before, MPFR_RNDN);
    mpfr_div_d(slope, slope, step, MPFR_RNDN);
    for (int i = 0; i < SLOPE_ARGUMENTS; i++) {
        mpfr_clear(arguments[i]);
    }
}

double exact_slope(exact_cdf *cdf, const double at[SLOPE_ARGUMENTS], int moving) {
    EXACT(density);
    EXACT(change);
    partial_derivative(density, cdf, at, 0);
    partial_derivative(change, cdf, at, moving);
    mpfr_div(change, change, density, MPFR_RNDN);
    return -mpfr_get_d(change, MPFR_RNDN);
}

enum { X, ALPHA, BETA };

/* e^log_front (1 + r(0) + r(0) r(1) + ...), where r(n) = (start + n step) / (a + 1 + n). */
static void sum_series(mpfr_ptr sum, mpfr_srcptr log_front, mpfr_srcptr a, mpfr_ptr start,
                       mpfr_srcptr step) {
    EXACT(term);
    EXACT(below);
    mpfr_exp(term, log_front, MPFR_RNDN);
    mpfr_set(sum, term, MPFR_RNDN);
    mpfr_set(below, a, MPFR_RNDN);
    while (!mpfr_zero_p(term) && mpfr_get_exp(term) > mpfr_get_exp(sum) - 180) {
        mpfr_add_ui(below, below, 1, MPFR_RNDN);
        mpfr_mul(term, term, start, MPFR_RNDN);
        mpfr_div(term, term, below, MPFR_RNDN);
        mpfr_add(sum, sum, term, MPFR_RNDN);
        mpfr_add(start, start, step, MPFR_RNDN);
    }
}

/* Adds a log_x - ln Gamma(a + shift). */
static void add_power(mpfr_ptr sum, mpfr_srcptr log_x, mpfr_srcptr a, int shift) {
    EXACT(term);
    mpfr_add_si(term, a, shift, MPFR_RNDN);
    mpfr_lngamma(term, term, MPFR_RNDN);
    mpfr_fms(term, a, log_x, term, MPFR_RNDN);
    mpfr_add(sum, sum, term, MPFR_RNDN);
}

void log_gamma_law(mpfr_ptr share, mpfr_t *at) {
    EXACT(x);
    EXACT(front);
    EXACT(zero);
    mpfr_set_zero(zero, 1);
    mpfr_exp(x, at[X], MPFR_RNDN);
    mpfr_neg(front, x, MPFR_RNDN);
    add_power(front, at[X], at[ALPHA], 1);
    sum_series(share, front, at[ALPHA], x, zero);
}

void logit_beta_law(mpfr_ptr share, mpfr_t *at) {
    const bool upper = mpfr_sgn(at[X]) > 0;
    mpfr_srcptr a = at[upper ? BETA : ALPHA], b = at[upper ? ALPHA : BETA];
    EXACT(x);
    EXACT(log_rest);
    EXACT(front);
    EXACT(start);
    mpfr_setsign(x, at[X], 1, MPFR_RNDN);
    mpfr_exp(log_rest, x, MPFR_RNDN);
    mpfr_log1p(log_rest, log_rest, MPFR_RNDN);
    mpfr_neg(log_rest, log_rest, MPFR_RNDN);
    mpfr_add(x, x, log_rest, MPFR_RNDN);
    mpfr_add(start, a, b, MPFR_RNDN);
    mpfr_lngamma(front, start, MPFR_RNDN);
    add_power(front, x, a, 1);
    add_power(front, log_rest, b, 0);
    mpfr_exp(x, x, MPFR_RNDN);
    mpfr_mul(start, start, x, MPFR_RNDN);
    sum_series(share, front, a, start, x);
}
