/* Implicit derivatives of a draw, from differences of its distribution function in MPFR. */
#pragma once

#include "exact.h"

enum { SLOPE_ARGUMENTS = 5 };

/* Its arguments are the draw, then the law's parameters. */
typedef void exact_cdf(mpfr_ptr share, mpfr_t *arguments);

/* How fast at[0] moves with at[moving] while the distribution function stays fixed. */
double exact_slope(exact_cdf *cdf, const double at[SLOPE_ARGUMENTS], int moving);

/* Of the logarithm of a gamma variate, given alpha. */
exact_cdf log_gamma_law;
/* Of the logit of a beta variate, given a and b. Past the middle it is the upper tail, which has
 * the same slopes. */
exact_cdf logit_beta_law;
