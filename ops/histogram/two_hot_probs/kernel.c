#include "../two_hot.h"
#include "params.h"

#define SB_OP "two_hot_probs"
enum { INPUTS = 0, PEAKS = 0 };
enum { MASS, SUMS, KEPT = SUMS };

typedef two_hot setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *row) {
    *row = read_two_hot(args, VALUES, BINS, sb_option(args, SLOPE));
    return args->valid;
}

SB_INLINE void add_up(const setup *row, const sb_column *bin, sb_real *terms, sb_real *kept) {
    kept[MASS] = terms[MASS] = mass_of(row, bin);
}

/* The sum only shows whether the edges increase. */
SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, const sb_real *factors) {
    (void)row, (void)factors;
    return totals->sums[MASS];
}

SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    (void)row, (void)factors, (void)fast_path;
    return kept[MASS];
}

#include SB_DRIVER(rows)
