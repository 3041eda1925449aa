/* The normal law, and the normals that an op draws. */
#pragma once

#include <samebits/samebits.h>

/* The bounds may be infinite. */
typedef struct {
    double mean, std, low, high;
} normal_law;

/* A cdf_function of a normal_law. */
double normal_cdf(long double x, const void *law);

typedef struct {
    double z, tolerance;
} normal_draw;

/* An element's standard normal on its first try, under an op's own key. */
normal_draw reference_normal(sb_key op_key, int bits, uint64_t element);

/* NaN and infinite parameters and a negative std must be refused or flagged. */
void expect_bad_mean_and_std(const char *op, sb_type type);
