/* The rest of a kernel for the cross entropy of logits against a histogram, given its `setup` and
 * its mass_of(). With gap = peak - logit and p = mass / sum(mass):
 *     loss = ln sum(e^-gap) + sum(p gap),   gradient = softmax - p.
 * Neither sum of the loss has a negative term, so nothing cancels. */
#pragma once

#include "../softmax.h"
#include "bins.h"

enum { INPUTS = 1, PEAKS = 1 };
enum { ODDS, MASS, PEAK_COUNT, MASS_TIMES_GAP, SUMS }; /* the first leaves out the peaks */
enum { KEPT = MASS + 1 };

#define SB_HAS_BACKWARD 1

SB_INLINE void add_up(const setup *row, const sb_column *bin, sb_real *terms, sb_real *kept) {
    const sb_real gap = bin->peak[0] - bin->input[0];
    kept[ODDS] = odds_of(gap);
    terms[PEAK_COUNT] = at_peak(gap);
    terms[ODDS] = kept[ODDS] - terms[PEAK_COUNT];
    kept[MASS] = terms[MASS] = mass_of(row, bin);
    /* A logit of -inf costs nothing where there is no mass. */
    terms[MASS_TIMES_GAP] = sb_select(terms[MASS] > 0, terms[MASS] * gap, sb_const(0));
}

SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, sb_real *factors) {
    const sb_real *sums = totals->sums;
    (void)row;
    factors[ODDS] = sb_const(1) / (sums[PEAK_COUNT] + sums[ODDS]);
    factors[MASS] = normaliser_of(sums[MASS]);
    const sb_real loss =
        sb_fma(sums[MASS_TIMES_GAP], factors[MASS], log_of_odds(sums[PEAK_COUNT], sums[ODDS]));
    return sb_select(sb_is_nan(sums[ODDS]), sb_nan(), loss);
}

SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    (void)row, (void)fast_path;
    return sb_fma(kept[ODDS], factors[ODDS], -(kept[MASS] * factors[MASS]));
}
