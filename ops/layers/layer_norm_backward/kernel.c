/* With h = grad weight and the normalised row y, the gradient is rstd (h - mean(h) - y mean(h y)).
 * The RMS norm's lacks mean(h). */
#include "../row.h"
#include "params.h"

#define SB_OP "layer_norm_backward"
enum { INPUTS = 2, EXTRAS = 1, FIRST_EXTRA = WEIGHT, EXTRAS_COME_LAST = 0, KEEPS = 0 };
enum { FIRST_SWEEP = SB_TWO_SUMS, SECOND_SWEEP = SB_NO_SWEEP };

typedef struct {
    sb_real columns, mean, rstd, shift, slope;
    bool rms;
} row_state;

SB_INLINE sb_scalar missing_extra(int extra) {
    (void)extra;
    return 1;
}

SB_INLINE void start(const sb_row *row, row_state *state) {
    state->columns = sb_const(row->columns);
    state->mean = sb_row_number(row, MEAN);
    state->rstd = sb_row_number(row, RSTD);
    state->rms = sb_row_flag(row, RMS);
}

SB_INLINE void take(const row_state *state, sb_real *values, const sb_real *extras) {
    values[GRAD] *= extras[0];
    values[X] = (values[X] - state->mean) * state->rstd;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver fixes the signature */
SB_INLINE void sweep(int number, const row_state *state, sb_real *values, sb_real terms[2]) {
    (void)number, (void)state;
    terms[0] = values[GRAD];
    terms[1] = values[GRAD] * values[X];
}

SB_INLINE void conclude(int number, row_state *state, const sb_totals *totals) {
    (void)number;
    state->shift = state->rms ? sb_const(0) : totals->reals[0] / state->columns;
    state->slope = totals->reals[1] / state->columns;
}

SB_INLINE sb_real emit(const row_state *state, const sb_real *values, const sb_real *extras) {
    (void)extras;
    return sb_fma(-values[X], state->slope, values[GRAD] - state->shift) * state->rstd;
}

SB_INLINE void save(const sb_row *row, const row_state *state) {
    (void)row, (void)state;
}

#include "../schedule.h"
