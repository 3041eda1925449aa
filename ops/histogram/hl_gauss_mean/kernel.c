/* mean = sum(softmax centre),   gradient = softmax (centre - mean).
 * Centres are measured from the edge nearest to the value 0, so that a prediction near 0 keeps its
 * digits. */
#include "../bins.h"
#include "params.h"

#define SB_OP "hl_gauss_mean"
enum { INPUTS = 1, PEAKS = 1 };
enum { ODDS, ODDS_TIMES_CENTRE, SUMS };
enum { CENTRE = ODDS + 1, KEPT };

typedef struct {
    sb_real pivot, pivot_value, unit, symlog;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *row) {
    const bins all = read_bins(args, BINS);
    const sb_real64 zero = sb_floor64(0.5 - all.start / all.unit);
    const sb_real64 pivot = sb_min64(sb_max64(zero, all.first), all.last) + 0.0;
    row->pivot = sb_narrow(pivot);
    row->pivot_value = sb_narrow(sb_fma64(pivot, all.unit, all.start));
    row->unit = sb_narrow(all.unit);
    row->symlog = sb_const(all.symlog);
    /* Sigma has no effect, but reading it flags a bad one, as the other HL-Gauss ops do. */
    (void)sb_arg64(args, BINS + GAUSS_SIGMA);
    (void)sb_arg64(args, BINS + GAUSS_SIGMA_RATIO);
    return args->valid;
}

SB_INLINE void add_up(const setup *row, const sb_column *bin, sb_real *terms, sb_real *kept) {
    const sb_real centre = sb_fma(bin->width, sb_const(0.5), bin->left - row->pivot);
    kept[CENTRE] = sb_select(bin->width > 0, centre, sb_nan());
    kept[ODDS] = terms[ODDS] = sb_odds(bin->peak[LOGITS] - bin->input[LOGITS]);
    terms[ODDS_TIMES_CENTRE] = terms[ODDS] * kept[CENTRE];
}

SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, sb_real *factors) {
    const sb_real *sums = totals->sums;
    factors[CENTRE] = sums[ODDS_TIMES_CENTRE] / sums[ODDS];
    factors[ODDS] = row->unit / sums[ODDS];
    sb_real mean = sb_fma(factors[CENTRE], row->unit, row->pivot_value);
    if (sb_any(row->symlog != 0)) {
        mean = symexp(mean);
        factors[ODDS] *= sb_abs(mean) + 1;
    }
    return sb_select(sb_is_finite(mean) & sb_is_finite(factors[ODDS]), mean, sb_nan());
}

SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    (void)row, (void)fast_path;
    return kept[ODDS] * factors[ODDS] * (kept[CENTRE] - factors[CENTRE]);
}

#include SB_DRIVER(rows)
