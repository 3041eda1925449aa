#include "statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "exact.h"
#include "formats.h"

enum { QUANTILES = 48, GRID = 8, GRID_SAMPLE = 512 };

static int in_order(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The bound is Dvoretzky, Kiefer and Wolfowitz's, with Massart's constant. */
double kolmogorov_p(double *sample, int count, sb_type type, cdf_function *cdf,
                    const void *parameters) {
    for (int i = 0; i < count; i++) {
        if (!isfinite(sample[i])) {
            return 0;
        }
    }
    qsort(sample, (size_t)count, sizeof *sample, in_order);
    double distance = sample[0] == sample[count - 1];
    for (int below = 1, next = 1; below < count; below++) {
        if (below < next || sample[below - 1] == sample[below]) {
            continue;
        }
        /* Rounding sends all that lies below this point to the values seen so far. */
        const double value = sample[below - 1];
        const long double point = ((long double)value + (long double)value_above(type, value)) / 2;
        const double gap = fabs(cdf(point, parameters) - (double)below / count);
        distance = gap > distance || isnan(gap) ? gap : distance;
        next = below + count / QUANTILES;
    }
    return 2 * exp(-2 * count * distance * distance);
}

static double chi_square_tail(double statistic, int degrees) {
    MPFR_DECL_INIT(shape, 53);
    MPFR_DECL_INIT(tail, 53);
    if (!(statistic < 10 * degrees + 200)) {
        return 0;
    }
    mpfr_set_d(shape, degrees / 2.0, MPFR_RNDN);
    mpfr_set_d(tail, statistic / 2, MPFR_RNDN);
    mpfr_gamma_inc(tail, shape, tail, MPFR_RNDN);
    mpfr_gamma(shape, shape, MPFR_RNDN);
    mpfr_div(tail, tail, shape, MPFR_RNDN);
    return mpfr_get_d(tail, MPFR_RNDN);
}

static double pearson_term(double seen, double expected) {
    return seen == expected ? 0 : (seen - expected) * (seen - expected) / expected;
}

double chi_square_p(const double *counts, const double *probabilities, int cells) {
    const double total = mean_of(counts, cells) * cells;
    double statistic = 0;
    for (int i = 0; i < cells; i++) {
        statistic += pearson_term(counts[i], total * probabilities[i]);
    }
    return chi_square_tail(statistic, cells - 1);
}

static void find_cuts(const double *sample, int count, double cuts[GRID - 1]) {
    double sorted[GRID_SAMPLE];
    const int taken = count < GRID_SAMPLE ? count : GRID_SAMPLE;
    memcpy(sorted, sample, (size_t)taken * sizeof *sorted);
    qsort(sorted, (size_t)taken, sizeof *sorted, in_order);
    for (int i = 1; i < GRID; i++) {
        cuts[i - 1] = sorted[i * taken / GRID];
    }
}

static int cell_of(double x, const double cuts[GRID - 1]) {
    int cell = 0;
    for (int i = 0; i < GRID - 1; i++) {
        cell += x > cuts[i];
    }
    return cell;
}

double independence_p(const double *first, const double *second, int count) {
    double cuts[2][GRID - 1], table[GRID][GRID] = {{0}}, rows[GRID] = {0}, columns[GRID] = {0};
    find_cuts(first, count, cuts[0]);
    find_cuts(second, count, cuts[1]);
    int used_rows = 0, used_columns = 0;
    for (int i = 0; i < count; i++) {
        const int row = cell_of(first[i], cuts[0]), column = cell_of(second[i], cuts[1]);
        table[row][column]++;
        used_rows += rows[row]++ == 0;
        used_columns += columns[column]++ == 0;
    }
    double statistic = 0;
    for (int cell = 0; cell < GRID * GRID; cell++) {
        const int row = cell / GRID, column = cell % GRID;
        statistic += pearson_term(table[row][column], rows[row] * columns[column] / count);
    }
    const int degrees = (used_rows - 1) * (used_columns - 1);
    return degrees > 0 ? chi_square_tail(statistic, degrees) : 0;
}

static double divergence_term(double seen, double expected) {
    return seen == 0 ? 0 : seen * log(seen / expected);
}

double rate_p(double events, double trials, double p) {
    return 2 * exp(-divergence_term(events, trials * p) -
                   divergence_term(trials - events, trials * (1 - p)));
}

double mean_of(const double *sample, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += sample[i];
    }
    return sum / count;
}

double deviation_of(const double *sample, int count) {
    const double mean = mean_of(sample, count);
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += (sample[i] - mean) * (sample[i] - mean);
    }
    return sqrt(sum / count);
}
