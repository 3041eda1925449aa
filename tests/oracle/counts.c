#include "counts.h"

enum { MAX_CELLS = 160, LONGEST_SUM = 8, LEAST_EXPECTED = 10 };

void subtract_log_factorial(mpfr_ptr sum, mpfr_srcptr k) {
    EXACT(term);
    mpfr_add_ui(term, k, 1, MPFR_RNDN);
    mpfr_lngamma(term, term, MPFR_RNDN);
    mpfr_sub(sum, sum, term, MPFR_RNDN);
}

/* Adds ln(p^k / k!). */
static void add_outcome(mpfr_ptr sum, mpfr_srcptr k, mpfr_ptr p) {
    mpfr_log(p, p, MPFR_RNDN);
    mpfr_fma(sum, k, p, sum, MPFR_RNDN);
    subtract_log_factorial(sum, k);
}

static void binomial_log_mass(mpfr_ptr result, mpfr_srcptr k, const count_law *law) {
    EXACT(others);
    EXACT(p);
    EXACT(q);
    mpfr_set_sj(others, law->highest + 1, MPFR_RNDN);
    mpfr_lngamma(result, others, MPFR_RNDN);
    mpfr_sub_ui(others, others, 1, MPFR_RNDN);
    mpfr_sub(others, others, k, MPFR_RNDN);
    mpfr_set_d(p, law->parameter, MPFR_RNDN);
    mpfr_ui_sub(q, 1, p, MPFR_RNDN);
    add_outcome(result, k, p);
    add_outcome(result, others, q);
}

count_law binomial_count_law(int64_t n, double p) {
    const double mean = (double)n * p;
    return (count_law){binomial_log_mass, 0, n, mean, sqrt(mean * (1 - p)), p};
}

static double mass_at(const count_law *law, int64_t whole, double offset) {
    EXACT(k);
    EXACT(mass);
    mpfr_set_sj(k, whole, MPFR_RNDN);
    mpfr_add_d(k, k, offset, MPFR_RNDN);
    law->log_mass(mass, k, law);
    mpfr_exp(mass, mass, MPFR_RNDN);
    return mpfr_get_d(mass, MPFR_RNDN);
}

double exact_mass(const count_law *law, int64_t k) {
    return k < law->lowest || k > law->highest ? 0 : mass_at(law, k, 0);
}

/* A long sum becomes Gauss's two-point rule, which is within 1e-4 of it where the draws are. */
static double mass_of_cell(const count_law *law, int64_t first, int64_t width) {
    if (width > LONGEST_SUM) {
        const double half = (double)width / 2, middle = half - 0.5, node = half / sqrt(3);
        return half * (mass_at(law, first, middle - node) + mass_at(law, first, middle + node));
    }
    double sum = 0;
    for (int64_t k = first; k < first + width; k++) {
        sum += exact_mass(law, k);
    }
    return sum;
}

/* Joins neighbours until each expects enough draws, and returns how many cells are left. */
static int join_rare_cells(double *counts, double *masses, int cells, int draws) {
    int last = 0;
    double ahead = mean_of(masses, cells) * cells - masses[0];
    for (int i = 1; i < cells; i++) {
        if (fmin(masses[last], ahead) * draws >= LEAST_EXPECTED) {
            last++;
            counts[last] = counts[i];
            masses[last] = masses[i];
        } else {
            counts[last] += counts[i];
            masses[last] += masses[i];
        }
        ahead -= masses[i];
    }
    return last + 1;
}

double count_law_p(const count_law *law, const int64_t *draws, int count) {
    const double reach = 8 * law->deviation + 24;
    const int64_t width = (int64_t)ceil(law->deviation / 4);
    const int64_t start = (int64_t)law->mean - (int64_t)reach;
    const int64_t first = start > law->lowest ? start : law->lowest;
    double counts[MAX_CELLS] = {0}, masses[MAX_CELLS];
    int cells = 0;
    for (bool past = false; !past && cells < MAX_CELLS; cells++) {
        masses[cells] = mass_of_cell(law, first + cells * width, width);
        past = (double)(first + cells * width) > law->mean && masses[cells] < 1e-13;
    }
    ck_assert_double_eq_tol(mean_of(masses, cells) * cells, 1, 1e-4);
    for (int i = 0; i < count; i++) {
        const int64_t cell = draws[i] < first ? cells : (draws[i] - first) / width;
        if (cell >= cells || masses[cell] < 1e-13) {
            return 0;
        }
        counts[cell]++;
    }
    return chi_square_p(counts, masses, join_rare_cells(counts, masses, cells, count));
}

void expect_count_law(const count_law *law, const int64_t *draws, int count) {
    const double p = count_law_p(law, draws, count);
    ck_assert_msg(p > SIGNIFICANCE, "mean %.17g, parameter %.17g: the p-value is %g", law->mean,
                  law->parameter, p);
}

void expect_random_low_bytes(const int64_t *draws, int count, int bytes) {
    enum { VALUES = 256 };
    for (int byte = 0; byte < bytes; byte++) {
        double counts[VALUES] = {0}, masses[VALUES];
        for (int value = 0; value < VALUES; value++) {
            masses[value] = 1.0 / VALUES;
        }
        for (int i = 0; i < count; i++) {
            counts[((uint64_t)draws[i] >> 8 * byte) % VALUES]++;
        }
        expect_likely(chi_square_p(counts, masses, VALUES), "a low byte");
    }
}

static int64_t expect_counts_in(sb_type type, request asked, const uint64_t *wide) {
    const uint64_t ones = UINT64_MAX >> (64 - 8 * sb_type_size(type));
    const uint64_t largest = DTYPE(type).code == kDLInt ? ones >> 1 : ones;
    asked.dtype = DTYPE(type);
    const outcome narrow = run_accepted(&asked);
    const void *found = download(narrow.outputs[0]);
    int64_t bad = 0, first_bad = 0;
    for (int64_t i = narrow.outputs[0]->count - 1; i >= 0; i--) {
        const bool fits = wide[i] <= largest && wide[i] != UINT64_MAX;
        if (load_element(type, found, i) != (fits ? wide[i] : ones)) {
            ck_abort_msg("%s: element %lld differs", sb_describe_type(type)->name, (long long)i);
        }
        bad += !fits;
        first_bad = fits ? first_bad : i;
    }
    ck_assert_int_eq(narrow.bad_count, bad);
    ck_assert_int_eq(narrow.first_bad, first_bad);
    return bad;
}

int64_t expect_same_counts_in_every_dtype(request asked) {
    asked.dtype = DTYPE(SB_UINT64);
    const uint64_t *wide = download(run_accepted(&asked).outputs[0]);
    int64_t bad = 0;
    for (sb_type type = SB_INT8; type <= SB_UINT64; type++) {
        bad += expect_counts_in(type, asked, wide);
    }
    return bad;
}
