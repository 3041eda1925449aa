#include "layers.h"

#include "exact.h"

void exact_softmax(const double *logits, int count, bool log, double *results) {
    EXACT(total);
    EXACT(term);
    exact_log_sum_exp(total, term, logits, count);
    for (int i = 0; i < count; i++) {
        mpfr_d_sub(term, logits[i], total, MPFR_RNDN);
        if (!log) {
            mpfr_exp(term, term, MPFR_RNDN);
        }
        results[i] = mpfr_get_d(term, MPFR_RNDN);
    }
}

row_moments exact_norm(const double *x, int count, double eps, bool rms, double *normalised) {
    EXACT(mean);
    EXACT(rstd);
    EXACT(term);
    mpfr_set_zero(mean, 1);
    mpfr_set_zero(rstd, 1);
    for (int i = 0; i < count && !rms; i++) {
        mpfr_add_d(mean, mean, x[i], MPFR_RNDN);
    }
    mpfr_div_si(mean, mean, count, MPFR_RNDN);
    for (int i = 0; i < count; i++) {
        mpfr_d_sub(term, x[i], mean, MPFR_RNDN);
        mpfr_fma(rstd, term, term, rstd, MPFR_RNDN);
    }
    mpfr_div_si(rstd, rstd, count, MPFR_RNDN);
    mpfr_add_d(rstd, rstd, eps, MPFR_RNDN);
    mpfr_rec_sqrt(rstd, rstd, MPFR_RNDN);
    for (int i = 0; i < count; i++) {
        mpfr_d_sub(term, x[i], mean, MPFR_RNDN);
        mpfr_mul(term, term, rstd, MPFR_RNDN);
        normalised[i] = mpfr_get_d(term, MPFR_RNDN);
    }
    return (row_moments){mpfr_get_d(mean, MPFR_RNDN), mpfr_get_d(rstd, MPFR_RNDN)};
}

double exact_dot(const double *a, const double *b, int count) {
    EXACT(sum);
    EXACT(term);
    mpfr_set_zero(sum, 1);
    for (int i = 0; i < count; i++) {
        mpfr_set_d(term, a[i], MPFR_RNDN);
        mpfr_mul_d(term, term, b ? b[i] : 1, MPFR_RNDN);
        mpfr_add(sum, sum, term, MPFR_RNDN);
    }
    return mpfr_get_d(sum, MPFR_RNDN);
}

double *channel_of(const double *values, int samples, int area, int channel) {
    double *own = new_doubles((int64_t)samples * area);
    for (int at = 0; at < samples * area; at++) {
        own[at] = values[(at / area * CHANNELS + channel) * area + at % area];
    }
    return own;
}
