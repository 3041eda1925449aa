/* sum(softmax * centre). Centres are measured from the edge nearest to the value 0, so that a
 * prediction near 0 keeps its digits. */
#include "../bins.h"

#define SB_OP "hl_gauss_mean"
enum { LOGITS, BINS, PARAMS = BINS + GAUSS_PARAM_COUNT };
enum { ODDS, ODDS_TIMES_CENTRE, SUMS };
enum { INPUTS = 1, PEAK = 1, EDGES = 1 };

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

SB_INLINE sb_range busy_edges(const setup *row) {
    (void)row;
    return sb_finite_range(SB_FLOAT64);
}

SB_INLINE sb_real at_edge(const setup *row, sb_real edge) {
    return (edge - row->pivot) * sb_const(0.5);
}

SB_INLINE void add_up(const setup *row, const sb_column *bin, sb_real *terms) {
    (void)row;
    const sb_real centre = sb_select(bin->width > 0, bin->at_left + bin->at_right, sb_nan());
    terms[ODDS] = sb_decay(bin->peak - bin->input[LOGITS]);
    terms[ODDS_TIMES_CENTRE] = terms[ODDS] * centre;
}

SB_INLINE sb_real finish(const setup *row, const sb_real *sums, const sb_real *factors) {
    (void)factors;
    const sb_real mean = sb_fma(sums[ODDS_TIMES_CENTRE] / sums[ODDS], row->unit, row->pivot_value);
    return sb_any(row->symlog != 0) ? symexp(mean) : mean;
}

/* The op has no output for each column. */
SB_INLINE sb_real emit(const sb_real *terms, const sb_real *factors) {
    (void)factors;
    return terms[ODDS];
}

#include <samebits/drivers/rows.h>
