/* The gradient for either input is minus the other. */
#include "kernel/row.h"
#include "params.h"

#define SB_OP "cosine_loss"
enum { INPUTS = 2, PEAKS = 0 };
enum { PRODUCT, SUMS };
enum { OTHER, KEPT };

#define SB_HAS_BACKWARD 1

typedef struct {
    sb_real for_target;
} setup;

SB_INLINE sb_mask prepare(const sb_args *args, setup *row) {
    row->for_target = sb_const(sb_option(args, WRT));
    return args->valid;
}

SB_INLINE void add_up(const setup *row, const sb_column *column, sb_real *terms, sb_real *kept) {
    terms[PRODUCT] = column->input[PRED] * column->input[TARGET];
    kept[OTHER] = sb_select(row->for_target != 0, column->input[PRED], column->input[TARGET]);
}

SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, const sb_real *factors) {
    (void)row, (void)factors;
    return sb_select(sb_is_finite(totals->sums[PRODUCT]), 1 - totals->sums[PRODUCT], sb_nan());
}

SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    (void)row, (void)factors, (void)fast_path;
    return -kept[OTHER];
}

#include SB_DRIVER(rows)
