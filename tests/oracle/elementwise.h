/* The functions of the op elementwise in MPFR, and arguments to try them on. */
#pragma once

#include "chances.h"
#include "exact.h"

/* `function` is a position among the op's choices. */
void exact_function(mpfr_ptr y, int function, mpfr_srcptr x, double exponent);

/* Values of `type`: ordinary ones, ones near 1 and -1, and ones of every size. */
double *function_arguments(sb_type type, int count);

/* `found` must be what `type` makes of a number that lies within so many ulp of `exact`. Those are
 * of the type that the op computes in, and at `least` if that is larger. A zero's sign counts. */
void expect_within_ulps(sb_type type, double found, mpfr_srcptr exact, double ulps, double least,
                        const char *what, double at);
