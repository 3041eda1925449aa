/* The laws that are made of gamma variates, and tests of draws against them. */
#pragma once

#include "expect.h"
#include "gamma_cdfs.h"

/* As add_float_test, for parameters or draws that 16 bits cannot hold. */
#define add_wide_float_test(tests, test)                                                           \
    tcase_add_loop_test(tests, test, SB_FLOAT32, SB_FLOAT64 + 1)

/* An op, the names of its one or two parameters, and its law as a function of their values. */
typedef struct {
    const char *op, *names[2];
    cdf_function *cdf;
    bool log;
} sampler;

/* Draws for parameters that are first rounded as the op reads them. */
double *draw_from(sampler from, sb_type type, double values[2], int count);

/* Kolmogorov and Smirnov's test, for one pair of parameters. */
void expect_law_at(sampler from, sb_type type, double first, double second);
/* Many more draws, counted between points that reach into both tails. */
void expect_cells_at(sampler from, sb_type type, double first, double second);
/* Elements take the first parameter from 3 values in a seeded order. Each must keep its own law,
 * and be independent of its neighbours. */
void expect_mixed_laws(sampler from, sb_type type, const double firsts[3], double second);
/* Each parameter must be finite and above 0. */
void expect_positive_parameters(sampler from, sb_type type);
