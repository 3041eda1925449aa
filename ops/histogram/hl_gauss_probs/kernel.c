#include "../gauss.h"

#define SB_OP "hl_gauss_probs"
enum { VALUES, NORMALIZE, BINS, PARAMS = BINS + GAUSS_PARAM_COUNT };
enum { MASS, SUMS };
enum { INPUTS = 0, PEAK = 0, EDGES = 1 };

typedef struct {
    gauss target;
    sb_real normalize;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *row) {
    row->target = read_gauss(args, VALUES, BINS);
    row->normalize = sb_const(sb_option(args, NORMALIZE));
    return args->valid;
}

SB_INLINE sb_range busy_edges(const setup *row) {
    return row->target.reach;
}

SB_INLINE sb_real at_edge(const setup *row, sb_real edge) {
    return signed_tail(&row->target, edge);
}

SB_INLINE void add_up(const setup *row, const sb_column *bin, sb_real *terms) {
    terms[MASS] = mass_of(&row->target, bin);
}

SB_INLINE sb_real finish(const setup *row, const sb_real *sums, sb_real *factors) {
    const sb_real unscale = sb_exp(-row->target.beyond * row->target.beyond) * sb_const(0.5);
    factors[MASS] = sb_select(row->normalize != 0, normaliser_of(sums[MASS]), unscale);
    return sums[MASS] * factors[MASS];
}

SB_INLINE sb_real emit(const sb_real *terms, const sb_real *factors) {
    return terms[MASS] * factors[MASS];
}

#include <samebits/drivers/rows.h>
