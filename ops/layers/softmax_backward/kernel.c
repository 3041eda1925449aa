/* With the probabilities p, the gradient is p (g - sum(p g)), or g - p sum(g) for their logarithms.
 * The first is its own transpose, and that of the second is g - sum(p g). */
#define SB_OP_HAS_FLAG
#include "../row.h"
#include "params.h"

#define SB_OP "softmax_backward"
enum { INPUTS = 2, EXTRAS = 0, FIRST_EXTRA = PARAMS, EXTRAS_COME_LAST = 0, KEEPS = 0 };
enum { FIRST_SWEEP = SB_ONE_SUM, SECOND_SWEEP = SB_NO_SWEEP };

typedef struct {
    sb_real scale, sum;
    bool log, sums_grad; /* the latter holds for the second formula */
} row_state;

SB_INLINE sb_scalar missing_extra(int extra) {
    (void)extra;
    return 0;
}

SB_INLINE bool main_flag(const sb_row *row) {
    return sb_row_flag(row, LOG) && !sb_row_flag(row, TANGENT);
}

SB_INLINE void start(const sb_row *row, row_state *state) {
    state->scale = sb_row_number(row, SCALE);
    state->log = sb_row_flag(row, LOG);
    state->sums_grad = main_flag(row);
}

SB_INLINE sb_real probability(sb_real log) {
    return sb_select(sb_is_nan(log), log, sb_exp(log));
}

SB_INLINE row_state with_flag(row_state state, bool is_set) {
    state.sums_grad = is_set;
    return state;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver fixes the signature */
SB_INLINE void take(const row_state *state, sb_real *values, const sb_real *extras) {
    (void)state, (void)values, (void)extras;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver fixes the signature */
SB_INLINE void sweep(int number, const row_state *state, sb_real *values, sb_real terms[2]) {
    (void)number;
    terms[0] = values[GRAD];
    if (!state->sums_grad) {
        terms[0] *= state->log ? probability(values[RESULT]) : values[RESULT];
    }
}

SB_INLINE void conclude(int number, row_state *state, const sb_totals *totals) {
    (void)number;
    state->sum = totals->reals[0];
}

SB_INLINE sb_real emit(const row_state *state, const sb_real *values, const sb_real *extras) {
    (void)extras;
    if (state->sums_grad) {
        return sb_fma(-probability(values[RESULT]), state->sum, values[GRAD]) * state->scale;
    }
    const sb_real centered = values[GRAD] - state->sum;
    return (state->log ? centered : centered * values[RESULT]) * state->scale;
}

SB_INLINE void save(const sb_row *row, const row_state *state) {
    (void)row, (void)state;
}

#include "../schedule.h"
