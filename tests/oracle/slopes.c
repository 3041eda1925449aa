#include "slopes.h"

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
