/* Tests of a sample against a law. Each returns a p-value; a right sampler gives one below
 * SIGNIFICANCE with about that probability, so a seeded test that passed once is not lucky. */
#pragma once

#include <samebits/op.h>

#define SIGNIFICANCE 1e-6

/* The probability of a value up to x, for a continuous law. */
typedef double cdf_function(long double x, const void *parameters);

/* Kolmogorov and Smirnov's test at 48 quantiles of the sample, against the law as rounded to `type`
 * and clamped to any range of it. Sorts the sample. */
double kolmogorov_p(double *sample, int count, sb_type type, cdf_function *cdf,
                    const void *parameters);
/* Pearson's test. Each cell should expect at least ten. */
double chi_square_p(const double *counts, const double *probabilities, int cells);
/* Pearson's test of pairs, on a grid of up to 8 by 8 quantiles. */
double independence_p(const double *first, const double *second, int count);
/* For a count of events of probability p, by Chernoff's bound. */
double rate_p(double events, double trials, double p);

double mean_of(const double *sample, int count);
double deviation_of(const double *sample, int count);
