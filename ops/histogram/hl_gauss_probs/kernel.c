/* As the value moves, a bin's mass changes by the density at its left edge less that at its right.
 * For p = mass / sum(mass), that makes (change - p sum(change)) / sum(mass). */
#include "../gauss.h"
#include "params.h"

#define SB_OP "hl_gauss_probs"
enum { INPUTS = 0, PEAKS = 0 };
enum { MASS, CHANGE, SUMS, KEPT = SUMS };
enum { FACTOR, TOTAL_MASS, TOTAL_CHANGE };

#define SB_ROW_TAILS 1
#define SB_FAST_PATH_SUMS 1
#define SB_FAST_PATH_KEPT 1

typedef struct {
    gauss target;
    sb_real normalize, slope;
    sb_real rate; /* from a difference of e^-z^2 to a change of mass for each unit of the value */
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *row) {
    row->target = read_gauss(args, VALUES, BINS);
    row->normalize = sb_const(sb_option(args, NORMALIZE));
    row->slope = sb_const(sb_option(args, SLOPE));
    row->rate = sb_const(0);
    if (sb_option(args, SLOPE)) {
        const bins all = read_bins(args, BINS);
        const sb_real64 rate = position_slope(&all, sb_arg64(args, VALUES)) *
                               sb_widen(row->target.scale) * TWO_OVER_ROOT_PI;
        row->rate = sb_min(sb_narrow(rate), sb_splat(SB_LARGEST));
        args->fast_path = sb_splat_mask(false);
    }
    return args->valid;
}

SB_INLINE sb_range busy_edges(const setup *row) {
    return row->target.reach;
}

SB_INLINE sb_real at_edge(const setup *row, sb_real edge) {
    return signed_tail(&row->target, edge);
}

SB_INLINE void add_up(const setup *row, const sb_column *bin, sb_real *terms, sb_real *kept) {
    kept[MASS] = terms[MASS] = mass_of(&row->target, bin);
    terms[CHANGE] = sb_const(0);
    if (!bin->fast_path && sb_any(row->slope != 0)) {
        terms[CHANGE] = density_drop(row->target, bin->left, bin->width);
    }
    kept[CHANGE] = terms[CHANGE];
}

SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, sb_real *factors) {
    const sb_real *sums = totals->sums;
    factors[FACTOR] = normaliser_of(sums[MASS]);
    factors[TOTAL_MASS] = sums[MASS];
    factors[TOTAL_CHANGE] = sums[CHANGE];
    if (sb_any(row->normalize == 0)) {
        factors[FACTOR] = sb_exp(-row->target.beyond * row->target.beyond) * sb_const(0.5);
        factors[TOTAL_MASS] = sb_const(1);
        factors[TOTAL_CHANGE] = sb_const(0);
    }
    return sums[MASS] * factors[FACTOR];
}

SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    if (fast_path || !sb_any(row->slope != 0)) {
        return kept[MASS] * factors[FACTOR];
    }
    /* A true quotient: a bin that has all the mass must not change at all. */
    const sb_real share = kept[MASS] / factors[TOTAL_MASS];
    return sb_fma(-share, factors[TOTAL_CHANGE], kept[CHANGE]) * factors[FACTOR] * row->rate;
}

#include SB_DRIVER(rows)
