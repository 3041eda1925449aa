/* The corrected two-pass algorithm (Chan, Golub and LeVeque, 1983): the second sweep also adds up
 * the deviations from the first one's mean, which gives what that mean lost to rounding. */
#include "../row.h"
#include "params.h"

#define SB_OP "layer_norm"
enum { INPUTS = 1, EXTRAS = 2, FIRST_EXTRA = WEIGHT, EXTRAS_COME_LAST = 1, KEEPS = 0 };
enum { FIRST_SWEEP = SB_ONE_SUM, SECOND_SWEEP = SB_TWO_SUMS };

typedef struct {
    sb_real eps, columns, mean, correction, rstd;
    bool rms;
} row_state;

/* Adding -0 changes nothing, not even the sign of a zero. */
SB_INLINE sb_scalar missing_extra(int extra) {
    return FIRST_EXTRA + extra == WEIGHT ? 1 : (sb_scalar)-0.0;
}

SB_INLINE void start(const sb_row *row, row_state *state) {
    state->eps = sb_row_number(row, EPS);
    state->columns = sb_const(row->columns);
    state->rms = sb_row_flag(row, RMS);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver fixes the signature */
SB_INLINE void take(const row_state *state, sb_real *values, const sb_real *extras) {
    (void)state, (void)values, (void)extras;
}

SB_INLINE void sweep(int number, const row_state *state, sb_real *values, sb_real terms[2]) {
    if (number == 1) {
        values[X] -= state->mean;
    }
    terms[0] = values[X];
    terms[1] = values[X] * values[X];
}

SB_INLINE void conclude(int number, row_state *state, const sb_totals *totals) {
    const sb_real mean = state->rms ? sb_const(0) : totals->reals[0] / state->columns;
    if (number == 0) {
        state->mean = mean;
        return;
    }
    const sb_real variance = sb_fma(-mean, mean, totals->reals[1] / state->columns);
    state->correction = mean;
    state->rstd = 1 / sb_sqrt(sb_select(variance < 0, sb_const(0), variance) + state->eps);
}

SB_INLINE sb_real emit(const row_state *state, const sb_real *values, const sb_real *extras) {
    return sb_fma((values[X] - state->correction) * state->rstd, extras[0], extras[1]);
}

SB_INLINE void save(const sb_row *row, const row_state *state) {
    sb_save_number(row, MEAN_OUTPUT, state->mean + state->correction);
    sb_save_number(row, RSTD_OUTPUT, state->rstd);
}

#include "../schedule.h"
