/* The first sweep finds the peak, and the second adds up the odds, e^(logit - peak). Each is first
 * rounded to a multiple of 2^-38, or 2^-70 in float64, and split into two integers. Those add up
 * exactly, so neither the columns' order nor any number of zeros among them changes the sum. */
#define SB_OP_HAS_FLAG
#include "../row.h"
#include "params.h"

#define SB_OP "softmax"
enum { INPUTS = 1, EXTRAS = 1, FIRST_EXTRA = MASK, EXTRAS_COME_LAST = 0, KEEPS = 1 };
enum { FIRST_SWEEP = SB_PEAK, SECOND_SWEEP = SB_TWO_COUNTS };

/* Odds are kept 2^LIFT times too large, so that only a result can be subnormal. */
enum { LIFT = 60, DIGIT_BITS = SB_BY_WIDTH(19, 35) };
#define LIFTED_ONE ((double)(INT64_C(1) << LIFT))
#define DIGIT_UNIT (1.0 / (double)(INT64_C(1) << DIGIT_BITS))

typedef struct {
    sb_real scale, peak;
    sb_real factor, shift; /* which turn the odds, or their logarithms, into the results */
    bool log, safe;
} row_state;

SB_INLINE sb_scalar missing_extra(int extra) {
    (void)extra;
    return 0;
}

SB_INLINE void start(const sb_row *row, row_state *state) {
    state->scale = sb_row_number(row, SCALE);
    state->log = sb_row_flag(row, LOG);
    state->safe = sb_row_flag(row, SAFE);
}

SB_INLINE bool main_flag(const sb_row *row) {
    return sb_row_flag(row, LOG);
}

SB_INLINE row_state with_flag(row_state state, bool is_set) {
    state.log = is_set;
    return state;
}

SB_INLINE void take(const row_state *state, sb_real *values, const sb_real *extras) {
    values[X] = sb_fma(values[X], state->scale, extras[0]);
}

/* For a gap of at most 0. Odds that no float would hold are 0, and so are those of a NaN. */
SB_INLINE sb_real lifted_odds(sb_real gap) {
    const sb_exp_parts parts = sb_split_exp_by(gap, SB_EXPONENT_ROUNDER + (int)LIFT);
    return sb_select(gap > SB_BY_WIDTH(-105, -746),
                     sb_fma(parts.slope, parts.rest, sb_const(1)) * sb_power_of_two(parts.n),
                     sb_const(0));
}

/* Takes the nearest multiple of `unit` off `rest`, and returns minus their number as an integer's
 * bits. The sign is for a tile of equal logits, whose sum is the lowest int32. */
SB_INLINE sb_real take_digit(sb_real *rest, double unit) {
    const sb_real rounder = sb_const(unit * SB_BY_WIDTH(0x1.8p23, 0x1.8p52)), sum = *rest + rounder;
    *rest -= sum - rounder;
    return sb_as_real(sb_as_word(rounder) - sb_as_word(sum));
}

SB_INLINE void sweep(int number, const row_state *state, sb_real *values, sb_real terms[2]) {
    if (number == 0) {
        terms[0] = sb_min(values[X], sb_splat(SB_INFINITY)); /* a NaN spoils its row as +inf does */
        return;
    }
    const sb_real gap = values[X] - state->peak, odds = lifted_odds(gap);
    sb_real rest = odds;
    terms[0] = take_digit(&rest, LIFTED_ONE * DIGIT_UNIT);
    terms[1] = take_digit(&rest, LIFTED_ONE * DIGIT_UNIT * DIGIT_UNIT);
    values[X] = state->log ? gap : odds;
}

SB_INLINE void conclude(int number, row_state *state, const sb_totals *totals) {
    if (number == 0) {
        state->peak = sb_max(totals->reals[0], sb_splat(state->safe ? -SB_LARGEST : -SB_INFINITY));
        return;
    }
    /* Without the peak's 1, the sum keeps the digits of a confident row. */
    const double others = fma((double)totals->counts[1], -DIGIT_UNIT * DIGIT_UNIT,
                              fma((double)totals->counts[0], -DIGIT_UNIT, -1.0));
    const bool is_masked = others < 0; /* a safe row of -inf */
    state->factor = sb_select(sb_is_finite(state->peak), sb_const(1), sb_nan());
    state->shift = sb_const(0);
    if (state->log && !is_masked) {
        state->shift = -sb_log1p(sb_const(others));
    } else if (!is_masked) {
        state->factor *= sb_const(1 / LIFTED_ONE) / sb_const(others + 1);
    }
}

SB_INLINE sb_real emit(const row_state *state, const sb_real *values, const sb_real *extras) {
    (void)extras;
    return sb_fma(values[X], state->factor, state->shift);
}

SB_INLINE void save(const sb_row *row, const row_state *state) {
    (void)row, (void)state;
}

#include "../schedule.h"
