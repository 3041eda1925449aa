/* Softmax and the norms of one row in MPFR, with their gradients. */
#pragma once

#include "chances.h"

/* Lengths on both sides of a register, of a GPU thread's share, and of a tile. */
#define LAYER_LENGTHS 1, 7, 64, 197, 768, 4097, 5120, 9004

void exact_softmax(const double *logits, int count, bool log, double *results);

typedef struct {
    double mean, rstd;
} row_moments;

/* `normalised` gets (x - mean) rstd. */
row_moments exact_norm(const double *x, int count, double eps, bool rms, double *normalised);

/* The sum of a[i] b[i], where a NULL b stands for ones. */
double exact_dot(const double *a, const double *b, int count);

/* For batch norm: samples and areas, with lines that are shorter and longer than a warp and a
 * piece. */
#define CHANNEL_SHAPES                                                                             \
    {3, 2}, {1100, 1}, {300, 7}, {45, 49}, {                                                       \
        2, 2500                                                                                    \
    }
enum { CHANNELS = 3 };

/* One channel of an array [samples, CHANNELS, area]. */
double *channel_of(const double *values, int samples, int area, int channel);
