/* loss = 4 sum((d - mean)^2) / (n - 1),   gradient = 8 (d - mean) / (n - 1).
 *
 * Sums of d and d^2 cancel where the mean is far from 0. The difference of the inputs' peaks always
 * lies within the range of d, so the sums are also taken about that, and the smaller pair
 * is used. */
#include "kernel/row.h"
#include "params.h"

#define SB_OP "pairwise_squared_loss"
enum { INPUTS = 2, PEAKS = 2 };
enum { PLAIN, PLAIN_SQUARE, SHIFTED, SHIFTED_SQUARE, SUMS };
enum { DIFFERENCE, KEPT };
enum { SHIFT, MEAN };

#define SB_HAS_BACKWARD 1

typedef struct {
    sb_real count;
    sb_real scale, slope; /* 4 / (n - 1), and twice that with the gradient's sign */
} setup;

SB_INLINE sb_mask prepare(const sb_args *args, setup *row) {
    row->count = sb_const(args->columns);
    row->scale = sb_const(args->columns > 1 ? 4 / (double)(args->columns - 1) : 0);
    row->slope = row->scale * sb_const(sb_option(args, WRT) ? -2 : 2);
    return args->valid;
}

SB_INLINE void add_up(const setup *row, const sb_column *column, sb_real *terms, sb_real *kept) {
    (void)row;
    kept[DIFFERENCE] = terms[PLAIN] = column->input[PRED] - column->input[TARGET];
    terms[PLAIN_SQUARE] = terms[PLAIN] * terms[PLAIN];
    terms[SHIFTED] = terms[PLAIN] - (column->peak[PRED] - column->peak[TARGET]);
    terms[SHIFTED_SQUARE] = terms[SHIFTED] * terms[SHIFTED];
}

SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, sb_real *factors) {
    const sb_real *sums = totals->sums;
    const sb_mask shifted = sums[SHIFTED_SQUARE] < sums[PLAIN_SQUARE];
    const sb_real sum = sb_select(shifted, sums[SHIFTED], sums[PLAIN]);
    const sb_real squares = sb_select(shifted, sums[SHIFTED_SQUARE], sums[PLAIN_SQUARE]);
    factors[SHIFT] = sb_select(shifted, totals->peak[PRED] - totals->peak[TARGET], sb_const(0));
    factors[MEAN] = sum / row->count;
    const sb_real spread = sb_max(sb_fma(-sum, factors[MEAN], squares), sb_const(0));
    return sb_select(sb_is_finite(squares), spread * row->scale, sb_nan());
}

SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    (void)fast_path;
    return ((kept[DIFFERENCE] - factors[SHIFT]) - factors[MEAN]) * row->slope;
}

#include SB_DRIVER(rows)
