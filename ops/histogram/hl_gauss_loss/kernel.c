/* With gap = peak - logit and p = mass / sum(mass):
 *     loss = ln sum(e^-gap) + sum(p gap),   gradient = softmax - p.
 * Neither sum of the loss has a negative term, so nothing cancels. */
#include "../gauss.h"

#define SB_OP "hl_gauss_loss"
enum {
    LOGITS,
    TARGETS,
    WEIGHTS,
    REDUCTION,
    GRAD,
    BINS,
    UPSTREAM = BINS + GAUSS_PARAM_COUNT,
    PARAMS
};
enum { ODDS, MASS, MASS_TIMES_GAP, SUMS };
enum { INPUTS = 1, PEAK = 1, EDGES = 1 };

typedef gauss setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *row) {
    *row = read_gauss(args, TARGETS, BINS);
    return args->valid;
}

SB_INLINE sb_range busy_edges(const setup *row) {
    return row->reach;
}

SB_INLINE sb_real at_edge(const setup *row, sb_real edge) {
    return signed_tail(row, edge);
}

SB_INLINE void add_up(const setup *row, const sb_column *bin, sb_real *terms) {
    const sb_real gap = bin->peak - bin->input[LOGITS];
    terms[ODDS] = sb_decay(gap);
    terms[MASS] = mass_of(row, bin);
    /* A logit of -inf costs nothing where there is no mass. */
    terms[MASS_TIMES_GAP] = sb_select(terms[MASS] > 0, terms[MASS] * gap, sb_const(0));
}

SB_INLINE sb_real finish(const setup *row, const sb_real *sums, sb_real *factors) {
    (void)row;
    factors[ODDS] = sb_const(1) / sums[ODDS];
    factors[MASS] = normaliser_of(sums[MASS]);
    const sb_real loss = sb_fma(sums[MASS_TIMES_GAP], factors[MASS], sb_log(sums[ODDS]));
    return sb_select(sb_is_nan(sums[ODDS]), sb_nan(), loss);
}

SB_INLINE sb_real emit(const sb_real *terms, const sb_real *factors) {
    return sb_fma(terms[ODDS], factors[ODDS], -(terms[MASS] * factors[MASS]));
}

#include <samebits/drivers/rows.h>
