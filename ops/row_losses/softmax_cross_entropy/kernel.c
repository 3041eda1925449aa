/* With gap = peak - logit and the smoothed target t = (1 - s) y + s / classes:
 *     loss = sum(t) ln sum(e^-gap) + sum(t gap),   gradient = softmax sum(t) - t,
 * and the gradient for y is (1 - s) (gap + ln sum(e^-gap)). */
#include "../../softmax.h"
#include "kernel/row.h"
#include "params.h"

#define SB_OP "softmax_cross_entropy"
enum { INPUTS = 2, PEAKS = 1 };
enum { ODDS, MASS, GAP, MASS_TIMES_GAP, PEAK_COUNT, SUMS }; /* the first leaves out the peaks */
enum { KEPT = GAP + 1 };
enum { LOG_ODDS = ODDS + 1 };

#define SB_HAS_BACKWARD 1
#define SB_ROW_OFTEN_LONG 1
#define SB_FAST_PATH_KEPT 2

typedef struct {
    sb_real hard, soft; /* 1 - s, and s / classes */
    sb_real smoothing, for_target;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *row) {
    row->smoothing = sb_arg(args, SMOOTHING);
    row->hard = 1 - row->smoothing;
    row->soft = row->smoothing / (sb_scalar)args->columns;
    row->for_target = sb_const(sb_option(args, WRT));
    args->fast_path = row->for_target == 0;
    return args->valid;
}

SB_INLINE void add_up(const setup *row, const sb_column *column, sb_real *terms, sb_real *kept) {
    const sb_real gap = column->peak[LOGITS] - column->input[LOGITS];
    const sb_real mass = column->input[TARGET];
    (void)row;
    kept[ODDS] = odds_of(gap);
    terms[PEAK_COUNT] = at_peak(gap);
    terms[ODDS] = kept[ODDS] - terms[PEAK_COUNT];
    kept[MASS] = terms[MASS] = mass;
    terms[GAP] = gap;
    terms[MASS_TIMES_GAP] = weighed(mass, gap);
    /* Finite, so that an upstream of 0 still gives 0. */
    kept[GAP] = sb_min(gap, sb_splat(SB_LARGEST));
}

SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, sb_real *factors) {
    const sb_real *sums = totals->sums;
    const sb_real mass = sb_fma(sums[MASS], row->hard, row->smoothing);
    factors[ODDS] = mass / (sums[PEAK_COUNT] + sums[ODDS]);
    factors[LOG_ODDS] = log_of_odds(sums[PEAK_COUNT], sums[ODDS]);
    const sb_real evenly = sb_fma(mass, factors[LOG_ODDS], weighed(row->soft, sums[GAP]));
    const sb_real loss = weighed(row->hard, sums[MASS_TIMES_GAP]) + evenly;
    return sb_select(sb_is_finite(factors[ODDS]), loss, sb_nan());
}

SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    const sb_real for_logit =
        sb_fma(kept[ODDS], factors[ODDS], -sb_fma(kept[MASS], row->hard, row->soft));
    return fast_path ? for_logit
                     : sb_select(row->for_target != 0, (kept[GAP] + factors[LOG_ODDS]) * row->hard,
                                 for_logit);
}

#include SB_DRIVER(rows)
