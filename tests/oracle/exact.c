#include "exact.h"

#include <math.h>

int exact_decay(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
    mpfr_neg(y, x, rounding);
    return mpfr_exp(y, y, rounding);
}

int exact_erfcx(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
    EXACT(square);
    EXACT(factor);
    mpfr_sqr(square, x, rounding);
    if (mpfr_cmp_ui(x, 1 << 14) < 0) {
        mpfr_exp(factor, square, rounding);
        mpfr_erfc(y, x, rounding);
        return mpfr_mul(y, y, factor, rounding);
    }
    /* Here erfc leaves MPFR's range, and the asymptotic series is off by less than 2^-200. */
    mpfr_const_pi(factor, rounding);
    mpfr_sqrt(factor, factor, rounding);
    mpfr_mul(factor, factor, x, rounding);
    mpfr_set_ui(y, 1, rounding);
    for (int k = 7; k > 0; k--) {
        mpfr_mul_d(y, y, 0.5 - k, rounding);
        mpfr_div(y, y, square, rounding);
        mpfr_add_ui(y, y, 1, rounding);
    }
    return mpfr_div(y, y, factor, rounding);
}

/* Newton's method on the logarithm of erfc, which is concave, so that it never overshoots. */
double libm_normal_quantile(double p) {
    double x = sqrt(-log(p)), step = 1;
    while (fabs(step) > 1e-8) {
        const double mass = erfc(x);
        step = log(mass / (2 * p)) * mass * exp(x * x) / M_2_SQRTPI;
        x += step;
    }
    return -M_SQRT2 * x;
}

/* One more step of Newton's method squares the error of that, to about 2^-100. */
int exact_normal_quantile(mpfr_ptr z, mpfr_srcptr p, mpfr_rnd_t rounding) {
    MPFR_DECL_INIT(x, 110);
    EXACT(root_two);
    const double near = libm_normal_quantile(mpfr_get_d(p, rounding)) / -M_SQRT2;
    mpfr_set_d(x, near, rounding);
    mpfr_erfc(x, x, rounding);
    mpfr_div_2ui(x, x, 1, rounding);
    mpfr_sub(x, p, x, rounding);
    mpfr_mul_d(x, x, 2 * exp(near * near) / M_2_SQRTPI, rounding);
    mpfr_sub_d(x, x, near, rounding);
    mpfr_sqrt_ui(root_two, 2, rounding);
    return mpfr_mul(z, x, root_two, rounding);
}

/* Newton's method on erf, which is concave on the side where it starts. */
double libm_two_sigma_quantile(double v) {
    double x = 0, step = 1;
    while (fabs(step) > 1e-8) {
        step = (v * erf(M_SQRT2) - erf(x)) * exp(x * x) / M_2_SQRTPI;
        x += step;
    }
    return M_SQRT2 * x;
}

int exact_two_sigma_quantile(mpfr_ptr z, mpfr_srcptr v, mpfr_rnd_t rounding) {
    MPFR_DECL_INIT(x, 110);
    MPFR_DECL_INIT(mass, 110);
    EXACT(root_two);
    const double near = libm_two_sigma_quantile(mpfr_get_d(v, rounding)) / M_SQRT2;
    mpfr_sqrt_ui(root_two, 2, rounding);
    mpfr_erf(mass, root_two, rounding);
    mpfr_set_d(x, near, rounding);
    mpfr_erf(x, x, rounding);
    mpfr_fms(x, v, mass, x, rounding);
    mpfr_mul_d(x, x, exp(near * near) / M_2_SQRTPI, rounding);
    mpfr_add_d(x, x, near, rounding);
    return mpfr_mul(z, x, root_two, rounding);
}

/* In units of std sqrt(2), the argument of erfc. */
static void standardize(mpfr_ptr z, long double point, mpfr_srcptr mean, double std) {
    EXACT(unit);
    mpfr_sqrt_ui(unit, 2, MPFR_RNDN);
    mpfr_mul_d(unit, unit, std, MPFR_RNDN);
    mpfr_set_ld(z, point, MPFR_RNDN);
    mpfr_sub(z, z, mean, MPFR_RNDN);
    mpfr_div(z, z, unit, MPFR_RNDN);
}

/* e^shift erfc(|z|) / 2, or 0 where no float64 could show it. */
static void shifted_tail(mpfr_ptr tail, mpfr_srcptr z, mpfr_srcptr shift) {
    EXACT(factor);
    MPFR_DECL_INIT(scaled, 110); /* erfc is slow; this still spares 57 bits for narrow intervals */
    mpfr_fms(factor, z, z, shift, MPFR_RNDN);
    if (mpfr_cmp_ui(factor, 900) > 0) {
        mpfr_set_zero(tail, 1);
        return;
    }
    exact_decay(factor, factor, MPFR_RNDN);
    mpfr_abs(tail, z, MPFR_RNDN);
    exact_erfcx(scaled, tail, MPFR_RNDN);
    mpfr_mul(tail, scaled, factor, MPFR_RNDN);
    mpfr_div_ui(tail, tail, 2, MPFR_RNDN);
}

/* The mass above a point, less 1 left of the mean; and whether the point lies there. */
static int signed_tail(mpfr_ptr tail, long double point, mpfr_srcptr mean, double std,
                       mpfr_srcptr shift) {
    EXACT(z);
    standardize(z, point, mean, std);
    shifted_tail(tail, z, shift);
    const int left = mpfr_sgn(z) < 0;
    mpfr_setsign(tail, tail, left, MPFR_RNDN);
    return left;
}

/* Where the mean lies outside the points, the square of its distance from them; else 0. */
static void shift_for(mpfr_ptr shift, mpfr_srcptr mean, double std, long double first,
                      long double last) {
    mpfr_set_zero(shift, 1);
    if (mpfr_cmp_ld(mean, first) < 0 || mpfr_cmp_ld(mean, last) > 0) {
        standardize(shift, mpfr_cmp_ld(mean, first) < 0 ? first : last, mean, std);
        mpfr_sqr(shift, shift, MPFR_RNDN);
    }
}

static void mass_between(mpfr_ptr mass, mpfr_srcptr from, mpfr_srcptr to, int holds_mean) {
    mpfr_sub(mass, from, to, MPFR_RNDN);
    mpfr_add_si(mass, mass, holds_mean, MPFR_RNDN);
}

void exact_normal_masses(mpfr_srcptr mean, double std, const long double *points, int count,
                         int normalize, double *masses) {
    EXACT(shift);
    EXACT(from);
    EXACT(to);
    EXACT(total);
    EXACT(mass);
    mpfr_set_zero(shift, 1);
    if (normalize) {
        shift_for(shift, mean, std, points[0], points[count]);
    }
    int from_left = signed_tail(from, points[0], mean, std, shift);
    int to_left = signed_tail(to, points[count], mean, std, shift);
    mass_between(total, from, to, from_left - to_left);
    for (int i = 0; i < count; i++) {
        to_left = signed_tail(to, points[i + 1], mean, std, shift);
        mass_between(mass, from, to, from_left - to_left);
        if (normalize) {
            mpfr_div(mass, mass, total, MPFR_RNDN);
        }
        masses[i] = mpfr_get_d(mass, MPFR_RNDN);
        mpfr_set(from, to, MPFR_RNDN);
        from_left = to_left;
    }
}

/* Both words are signed. u = |radius word + 1/2| / 2^(bits - 1); the angle is its word's fraction
 * of half a turn, and another half where the word is odd. */
void exact_normal_pair(int bits, uint64_t radius_word, uint64_t angle_word, double pair[2]) {
    EXACT(radius);
    EXACT(angle);
    EXACT(cosine);
    EXACT(sine);
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    const uint64_t nearer = radius_word & sign ? ~radius_word : radius_word;
    mpfr_set_uj_2exp(radius, 2 * (nearer & (sign - 1)) + 1, -bits, MPFR_RNDN);
    mpfr_log(radius, radius, MPFR_RNDN);
    mpfr_mul_si(radius, radius, -2, MPFR_RNDN);
    mpfr_sqrt(radius, radius, MPFR_RNDN);
    mpfr_setsign(radius, radius, angle_word % 2 != 0, MPFR_RNDN);
    mpfr_const_pi(angle, MPFR_RNDN);
    mpfr_set_sj_2exp(sine, (int64_t)(angle_word << (64 - bits)), -64, MPFR_RNDN);
    mpfr_mul(angle, angle, sine, MPFR_RNDN);
    mpfr_sin_cos(sine, cosine, angle, MPFR_RNDN);
    mpfr_mul(cosine, cosine, radius, MPFR_RNDN);
    mpfr_mul(sine, sine, radius, MPFR_RNDN);
    pair[0] = mpfr_get_d(cosine, MPFR_RNDN);
    pair[1] = mpfr_get_d(sine, MPFR_RNDN);
}

/* The functions' errors grow with the radius. Rounding u moves the radius's square by up to two
 * epsilons, which shows where the radius is small. */
double normal_pair_tolerance(int bits, const double pair[2]) {
    const double epsilon = bits == 32 ? 0x1p-23 : 0x1p-52, radius = hypot(pair[0], pair[1]);
    return epsilon * (4 * radius + 2 / radius);
}

void exact_log_sum_exp(mpfr_t result, mpfr_t term, const double *logits, int count) {
    mpfr_set_zero(result, 1);
    for (int i = 0; i < count; i++) {
        mpfr_set_d(term, logits[i], MPFR_RNDN);
        mpfr_exp(term, term, MPFR_RNDN);
        mpfr_add(result, result, term, MPFR_RNDN);
    }
    mpfr_log(result, result, MPFR_RNDN);
}
