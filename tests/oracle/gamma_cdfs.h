/* Distribution functions from the incomplete gamma and beta functions, in MPFR. They are within
 * 1e-12, or within 1e-4 where every shape is a million or more. */
#pragma once

#include "statistics.h"

/* Each takes an array of doubles: {alpha, scale}, {df} or {a, b}. */
cdf_function gamma_cdf, log_gamma_cdf, chisquare_cdf, student_t_cdf, beta_cdf, log_beta_cdf;
