/* With the gradients g at the log-probability and h at the entropy, a kept class with the
 * probability p has the gradient
 *     (g (onehot(token) - p) + h p (depth - mean depth)) / temperature,
 * and a dropped class has none. A log-probability of -inf is constant, so its g counts as 0. */
#pragma once

#include "../row_stats.h"
#include "kernel/drivers/loss.h"
#include "kernel/kernel.h"
#include "kernel/problem.h"
#include "params.h"

/* A class's gradient is its odds times (slope * depth + base). Columns count from first_class. */
typedef struct {
    sb_scalar peak, coldness, min_p, cut_value;
    sb_scalar slope, base;
    sb_scalar token_base, token_extra; /* the token's base, and what is then added */
    int32_t cut_column, token;         /* the latter is -1 if it is not among the columns */
    bool filtered;
} row_slopes;

SB_INLINE bool is_bad(const row_slopes *row) {
    return isnan(row->peak);
}

SB_INLINE sb_scalar read_float(int type, const char *at) {
    return type == SB_FLOAT32   ? (sb_scalar)(*(const float *)at)
           : type == SB_FLOAT64 ? (sb_scalar)(*(const double *)at)
           : type == SB_FLOAT16 ? (sb_scalar)sb_from_float16(*(const uint16_t *)at)
                                : (sb_scalar)sb_from_bfloat16(*(const uint16_t *)at);
}

SB_INLINE int32_t cut_digit(sb_scalar digit, int32_t base) {
    return digit > 0 && digit < (sb_scalar)base ? (int32_t)digit : 0;
}

SB_INLINE row_slopes slopes_of(sb_problem problem, int64_t columns) {
    const sb_operand *saved = &problem.operands[SB_SLOT_ARGS + ROW_STATS];
    const char *from = sb_problem_data(problem, SB_SLOT_ARGS + ROW_STATS);
    sb_scalar stats[SB_LAW_STATS];
    SB_UNROLL
    for (int i = 0; i < SB_LAW_STATS; i++) {
        stats[i] = read_float(saved->type, from + i * saved->last_stride);
    }
    const int32_t cut = cut_digit(stats[SB_LAW_CUT_HIGH], SB_LAW_CUT_BASE / 2) * SB_LAW_CUT_BASE +
                        cut_digit(stats[SB_LAW_CUT_LOW], SB_LAW_CUT_BASE);
    const uint64_t first = sb_problem_integer(problem, FIRST_CLASS);
    const uint64_t token = sb_problem_integer(problem, TOKENS) - first;
    const sb_scalar coldness = stats[SB_LAW_COLDNESS], factor = stats[SB_LAW_FACTOR];
    const sb_scalar grad = (sb_scalar)sb_problem_real(problem, GRAD);
    const sb_scalar g = stats[SB_LAW_OTHERS] < 0 ? 0 : grad * coldness;
    const sb_scalar slope = (sb_scalar)sb_problem_real(problem, ENTROPY_GRAD) * coldness * factor;
    /* A bad row's NaN reaches every class from here. */
    const sb_scalar token_base =
        isnan(stats[SB_LAW_PEAK]) ? stats[SB_LAW_PEAK] : -slope * stats[SB_LAW_MEAN_DEPTH];
    const row_slopes row = {stats[SB_LAW_PEAK],
                            coldness,
                            stats[SB_LAW_MIN_P],
                            stats[SB_LAW_CUT_VALUE],
                            slope,
                            token_base - g * factor,
                            token_base,
                            g * stats[SB_LAW_OTHERS],
                            first > (uint64_t)cut ? -1 : cut - (int32_t)first,
                            token < (uint64_t)columns ? (int32_t)token : -1,
                            stats[SB_LAW_CUT_VALUE] > -SB_LARGEST || cut < INT32_MAX ||
                                stats[SB_LAW_MIN_P] > 0};
    return row;
}

/* `early` says that the column is not past the cut's. `filtered` may be false where the row's is.
 */
SB_INLINE sb_real gradient_from(const row_slopes *row, sb_scalar base, sb_real value, sb_mask early,
                                bool filtered) {
    /* At this depth the power of two has the exponent field 0, and so the odds are 0. */
    const sb_real depth =
        sb_min((row->peak - value) * row->coldness, sb_splat(SB_BY_WIDTH(88, 709)));
    sb_real odds = sb_moderate_exp(-depth);
    if (filtered) {
        const sb_mask within = (value > row->cut_value) | ((value == row->cut_value) & early);
        odds = sb_select(within & (odds >= row->min_p), odds, sb_const(0));
    }
    return odds * sb_fma(depth, sb_splat(row->slope), sb_splat(base));
}

/* 1 - p comes from the other classes' weights, so that a confident row keeps its digits. */
SB_INLINE sb_scalar token_gradient(const row_slopes *row, sb_scalar value) {
    const sb_mask early = sb_splat_mask(row->token <= row->cut_column);
    return sb_first_lane(sb_canonical(
        gradient_from(row, row->token_base, sb_splat(value), early, true) + row->token_extra));
}
