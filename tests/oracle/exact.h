/* Functions in MPFR, with so many bits that a float64 cannot tell them from exact. */
#pragma once

#include <stdint.h>

#include <mpfr.h>
#include <samebits/op.h>

/* Declares a number on the stack. The spare bits are for differences that cancel. */
#define EXACT(name) MPFR_DECL_INIT(name, 192)

/* In the form of MPFR's own functions: e^-x, and e^(x^2) erfc(x) for x >= 0. */
int exact_decay(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding);
int exact_erfcx(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding);
/* The z <= 0 below which a standard normal has the mass p; and nearly that, from libm. */
int exact_normal_quantile(mpfr_ptr z, mpfr_srcptr p, mpfr_rnd_t rounding);
double libm_normal_quantile(double p);
/* Likewise the z within which, as a share of all within 2 sigma, it has the mass v. */
int exact_two_sigma_quantile(mpfr_ptr z, mpfr_srcptr v, mpfr_rnd_t rounding);
double libm_two_sigma_quantile(double v);

/* A normal's mass in each of `count` intervals between count + 1 increasing points, which may be
 * infinite. With `normalize`, as shares of their sum, however far out they lie. */
void exact_normal_masses(mpfr_srcptr mean, double std, const long double *points, int count,
                         int normalize, double *masses);

/* The two normals that Box and Muller's method makes of two words of 32 or 64 bits. */
void exact_normal_pair(int bits, uint64_t radius_word, uint64_t angle_word, double pair[2]);
/* How far a computed normal of that pair may lie from the exact one. */
double normal_pair_tolerance(int bits, const double pair[2]);

/* ln sum(e^logits). Each exponential is made in `term`, and so has its precision. */
void exact_log_sum_exp(mpfr_t result, mpfr_t term, const double *logits, int count);
