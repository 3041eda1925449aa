/* Least-squares problems, and plain references for them. */
#pragma once

#include "expect.h"

typedef struct {
    int64_t problems, rows, columns;
} regression_size;

/* Values in [-1, 1) that `type` holds, dense and with a leading axis of problems. */
typedef struct {
    sb_type type;
    regression_size size;
    double *x, *y, *theta;
} regression;

/* Sizes on both sides of the seams of every backend. */
enum { REGRESSION_SIZES = 26 };
extern const regression_size regression_sizes[REGRESSION_SIZES];

regression seeded_regression(sb_type type, regression_size size);
/* One problem of the batch, which shares its values. */
regression problem_of(const regression *batch, int64_t index);
request request_for(const char *op, const regression *batch, layout order);

/* Rounds as the kernels of `type` do, in float32 or float64. */
double computed(sb_type type, double value);
double computed_fma(sb_type type, double a, double b, double c);

/* x^T r / N and then |r|^2 / N, in the order that drivers/linear_passes.h defines. */
double *ordered_means(const regression *one);
double ordered_norm(const regression *one);
