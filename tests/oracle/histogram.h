/* Bins and a Gaussian over them, for the tests of ops/histogram. */
#pragma once

#include "expect.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): tests list these fields in order */
typedef struct {
    int bins;
    double low, high;
    double sigma_ratio;
    double sigma; /* 0: by sigma_ratio */
    bool uneven;  /* edges that crowd towards `low`, given as `support` */
    bool symlog;
} histogram;

/* An uneven edge is a value of float32. */
long double edge_of(histogram of, int edge);
double sigma_of(histogram of);
/* The value that lies at a place among the edges. */
double value_at(histogram of, double place);
/* The second gives sigma too. */
request with_bins(request asked, histogram of);
request with_histogram(request asked, histogram of);

/* MPFR's mass in each bin, for a finite value. */
double *reference_probs(histogram of, double value, bool normalize);
double *reference_two_hot(histogram of, double value);
/* Of one row. Returns ln(sum(e^logit)) too. */
long double reference_softmax(const double *logits, int count, long double *softmax);
/* Values of the type within `spread` of 0. */
double *seeded_logits(sb_type type, int count, double spread);

/* The call must be refused where scalars describe no bins or no Gaussian, and every row flagged
 * where `support` does not increase. `asked` has 3 rows of 4 bins. */
void expect_bad_bins(request asked);
void expect_bad_support(request asked);
/* The rows of an output, from `first` on and `count` of them, must be NaN, and no others. */
void expect_nan_rows(const tensor *output, int first, int count);
