/* Assertions on samplers of integers. */
#pragma once

#include "exact.h"
#include "expect.h"

/* The results of a call in int64 or uint64 that must flag nothing. */
#define INTEGERS(...) ((int64_t *)download(RUN(__VA_ARGS__)))

typedef struct count_law {
    /* The logarithm of the mass at k, which is smooth between whole numbers. */
    void (*log_mass)(mpfr_ptr result, mpfr_srcptr k, const struct count_law *law);
    int64_t lowest, highest;
    double mean, deviation; /* roughly; they only place the cells */
    double parameter;
} count_law;

/* Subtracts ln k! from `sum`. */
void subtract_log_factorial(mpfr_ptr sum, mpfr_srcptr k);
count_law binomial_count_law(int64_t n, double p);
double exact_mass(const count_law *law, int64_t k);

/* Pearson's test, on cells of a quarter deviation. It is 0 for a draw that is all
 * but impossible. */
double count_law_p(const count_law *law, const int64_t *draws, int count);
void expect_count_law(const count_law *law, const int64_t *draws, int count);
/* Each of the lowest `bytes` bytes must be uniform. */
void expect_random_low_bytes(const int64_t *draws, int count, int bytes);

/* Every dtype must get the values that uint64 gets, and a flagged bad value for each that it does
 * not hold. Returns how many those were in all. */
int64_t expect_same_counts_in_every_dtype(request asked);
