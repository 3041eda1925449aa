#include "gamma_cdfs.h"

#include <math.h>

#include "exact.h"

#define HUGE_SHAPE 1e6
enum { MOST_TERMS = 1 << 16 };

/* For a huge shape, a gamma variate's logarithm is normal but for a skew of 1 / sqrt(shape). This
 * is the law of ln(A / B), or of ln(A) for an infinite b. */
static double normal_limit(long double log_x, double a, double b) {
    const long double half_gap = (1 / (long double)a - 1 / (long double)b) / 2;
    const long double mean = logl((long double)a / (isinf(b) ? 1 : (long double)b)) - half_gap;
    return erfc((double)(mean - log_x) / sqrt(2 / a + 2 / b)) / 2;
}

/* e^log_front (1 + r(0) + r(0) r(1) + ...), where r(n) = (start + n step) / (a + 1 + n). A point
 * too far out for the series gives NaN. */
static double sum_series(mpfr_srcptr log_front, double a, mpfr_srcptr start, mpfr_srcptr step) {
    EXACT(term);
    EXACT(sum);
    EXACT(above);
    EXACT(below);
    mpfr_exp(term, log_front, MPFR_RNDN);
    mpfr_set(sum, term, MPFR_RNDN);
    mpfr_set(above, start, MPFR_RNDN);
    mpfr_set_d(below, a, MPFR_RNDN);
    for (int n = 0; n < MOST_TERMS; n++) {
        mpfr_add_ui(below, below, 1, MPFR_RNDN);
        mpfr_mul(term, term, above, MPFR_RNDN);
        mpfr_div(term, term, below, MPFR_RNDN);
        mpfr_add(sum, sum, term, MPFR_RNDN);
        mpfr_add(above, above, step, MPFR_RNDN);
        if (mpfr_zero_p(term) || mpfr_get_exp(term) < mpfr_get_exp(sum) - 56) {
            return mpfr_get_d(sum, MPFR_RNDN);
        }
    }
    return NAN;
}

/* Adds sign ln(Gamma(x + y)), with enough bits that a difference of such terms keeps 60. */
static void add_log_gamma(mpfr_ptr sum, int sign, double x, double y) {
    mpfr_t term;
    mpfr_init2(term, 72 + ilogb(fmax(1, fmax(x, y))));
    mpfr_set_d(term, x, MPFR_RNDN);
    mpfr_add_d(term, term, y, MPFR_RNDN);
    mpfr_lngamma(term, term, MPFR_RNDN);
    mpfr_mul_si(term, term, sign, MPFR_RNDN);
    mpfr_add(sum, sum, term, MPFR_RNDN);
    mpfr_clear(term);
}

/* The front is x^a e^-x / Gamma(a + 1). */
static double incomplete_gamma(long double log_x, double a) {
    if (a >= HUGE_SHAPE) {
        return normal_limit(log_x, a, HUGE_VAL);
    }
    EXACT(x);
    EXACT(log_front);
    EXACT(zero);
    mpfr_set_zero(zero, 1);
    mpfr_set_ld(log_front, log_x, MPFR_RNDN);
    mpfr_exp(x, log_front, MPFR_RNDN);
    mpfr_mul_d(log_front, log_front, a, MPFR_RNDN);
    mpfr_sub(log_front, log_front, x, MPFR_RNDN);
    add_log_gamma(log_front, -1, a, 1);
    return sum_series(log_front, a, x, zero);
}

/* At x = 1 / (1 + e^-logit) <= 1/2. The front is x^a (1 - x)^b / (a B(a, b)). */
static double lower_incomplete_beta(long double logit, double a, double b) {
    EXACT(x);
    EXACT(start);
    MPFR_DECL_INIT(log_front, 1152);
    const long double log_rest = -log1pl(expl(logit)), log_x = logit + log_rest;
    mpfr_set_ld(x, log_x, MPFR_RNDN);
    mpfr_exp(x, x, MPFR_RNDN);
    mpfr_set_ld(start, (long double)a + (long double)b, MPFR_RNDN);
    mpfr_mul(start, start, x, MPFR_RNDN);
    mpfr_set_ld(log_front, (long double)a * log_x + (long double)b * log_rest, MPFR_RNDN);
    add_log_gamma(log_front, 1, a, b);
    add_log_gamma(log_front, -1, a, 1);
    add_log_gamma(log_front, -1, b, 0);
    return sum_series(log_front, a, start, x);
}

static double incomplete_beta(long double logit, double a, double b) {
    return fmin(a, b) >= HUGE_SHAPE ? normal_limit(logit, a, b)
           : logit <= 0             ? lower_incomplete_beta(logit, a, b)
                                    : 1 - lower_incomplete_beta(-logit, b, a);
}

double log_gamma_cdf(long double x, const void *parameters) {
    const double *law = parameters;
    return incomplete_gamma(x - logl((long double)law[1]), law[0]);
}

double gamma_cdf(long double x, const void *parameters) {
    return log_gamma_cdf(logl(x), parameters);
}

double chisquare_cdf(long double x, const void *parameters) {
    return gamma_cdf(x, (const double[]){*(const double *)parameters / 2, 2});
}

/* x^2 / (df + x^2) is a beta variate of 1/2 and df / 2. */
double student_t_cdf(long double x, const void *parameters) {
    const double df = *(const double *)parameters;
    const double inside = incomplete_beta(logl(x * x / (long double)df), 0.5, df / 2);
    return (x < 0 ? 1 - inside : 1 + inside) / 2;
}

double log_beta_cdf(long double x, const void *parameters) {
    const double *law = parameters;
    return incomplete_beta(x - logl(-expm1l(x)), law[0], law[1]);
}

double beta_cdf(long double x, const void *parameters) {
    return log_beta_cdf(logl(x), parameters);
}
