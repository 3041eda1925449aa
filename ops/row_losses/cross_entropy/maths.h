/* With gap = peak - logit, class weights c, smoothing s and the label y, the target is
 *     t = (1 - s) c onehot(y) + s c / classes,
 *     loss = sum(t (ln sum(e^-gap) + gap)) + z lse^2,   lse = peak + ln sum(e^-gap),
 *     gradient = softmax (sum(t) + 2 z lse) - t.
 * The label's odds stay apart from the others', so that a confident row's loss and gradient keep
 * their digits. A soft cap applies to the logits first, and its slope to the gradient last. */
#pragma once

#include "../../elementwise/coefficients.h"
#include "../../softmax.h"
#include "kernel/row.h"
#include "params.h"

enum { INPUTS = 1, PEAKS = 1 };
enum { ODDS, WEIGHTED_GAP, CLASS_WEIGHT, SUMS };
enum { KEPT_ODDS, KEPT_CLASS_WEIGHT, KEPT }; /* both times the cap's slope */

#define SB_ROW_LABELS LABELS
#define SB_ROW_IGNORED IGNORE_INDEX
#define SB_ROW_PEAK capped
#define SB_ROW_CAP(row) ((row)->cap)
#define SB_FAST_PATH_SUMS 2
#define SB_ROW_OFTEN_LONG 1
#define SB_ROW_ONE_SUM(row) ((row)->smoothing == 0)
#define SB_HAS_BACKWARD 1
#define SB_FAST_PATH_KEPT 1

/* In this unit, the sum of the class weights is finite if each of them is. */
#define WEIGHT_UNIT ((sb_scalar)0x1p32)

typedef struct {
    sb_real hard, soft;          /* 1 - s, and s / classes */
    sb_real smoothing, weighted; /* the latter is 1 with class weights */
    sb_real z_loss;
    sb_real cap, inverse_cap; /* both 0 for none */
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *row) {
    row->smoothing = sb_arg(args, SMOOTHING) + 0;
    row->hard = 1 - row->smoothing;
    row->soft = row->smoothing / (sb_scalar)args->columns;
    row->weighted = sb_const(sb_given(args, CLASS_WEIGHTS));
    row->z_loss = sb_arg(args, Z_LOSS);
    row->cap = row->inverse_cap = sb_const(0);
    if (sb_given(args, SOFTCAP)) {
        row->cap = sb_arg(args, SOFTCAP);
        row->inverse_cap = sb_min(1 / row->cap, sb_splat(SB_LARGEST));
        args->fast_path = sb_splat_mask(false);
    }
    return args->valid;
}

SB_INLINE sb_real capped_within(const setup *row, sb_real logit) {
    const sb_scalar fit[] = {SB_SIZED(SB_TANH_FIT)};
    const sb_real x = logit * row->inverse_cap, square = x * x;
    return sb_fma(logit, square * sb_horner(square, fit, SB_COUNT(fit)), logit);
}

/* Few logits lie beyond the cap. There, tanh(x) is 1 - 2 / (e^2x + 1). */
SB_INLINE sb_real capped(const setup *row, sb_real logit) {
    if (!sb_any(row->cap != 0)) {
        return logit;
    }
    const sb_real within = capped_within(row, logit);
    const sb_mask beyond = sb_abs(logit) > row->cap;
    if (!sb_any(beyond)) {
        return within;
    }
    const sb_real x = sb_min(sb_abs(logit) * row->inverse_cap, sb_const(20));
    const sb_real size = sb_fma(-2 / (sb_exp_in_range(x + x) + 1), row->cap, row->cap);
    return sb_select(beyond, sb_flip_sign(size, sb_as_word(logit)), within);
}

SB_INLINE sb_real slope_at(const setup *row, sb_real capped_logit) {
    const sb_real share = capped_logit * row->inverse_cap;
    return sb_max(sb_fma(-share, share, sb_const(1)), sb_const(0));
}

SB_INLINE sb_real slope_or_one(const setup *row, sb_real capped_logit) {
    return sb_any(row->cap != 0) ? slope_at(row, capped_logit) : sb_const(1);
}

SB_INLINE void add_up(const setup *row, const sb_column *column, sb_real *terms, sb_real *kept) {
    const bool fast_path = column->fast_path;
    const sb_real logit = fast_path ? column->input[LOGITS] : capped(row, column->input[LOGITS]);
    const sb_real gap = column->peak[LOGITS] - logit;
    const sb_real slope = fast_path ? sb_const(1) : slope_or_one(row, logit);
    terms[ODDS] = odds_of(gap);
    terms[WEIGHTED_GAP] = fast_path ? gap : weighed(column->shared, gap);
    terms[CLASS_WEIGHT] = column->shared * (1 / WEIGHT_UNIT);
    kept[KEPT_ODDS] = fast_path ? terms[ODDS] : terms[ODDS] * slope;
    kept[KEPT_CLASS_WEIGHT] = column->shared * slope;
}

/* Short rows spend most of their time in finish(), so its quotients share one reciprocal. A step of
 * Newton's method makes up for the second rounding. */
SB_INLINE sb_real quotient(sb_real numerator, sb_real denominator, sb_real inverse) {
    const sb_real guess = numerator * inverse;
    return sb_fma(sb_fma(-denominator, guess, numerator), inverse, guess);
}

SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, sb_real *factors) {
    const sb_real *sums = totals->sums;
    const sb_real logit = capped(row, totals->label_input), peak = totals->peak[LOGITS];
    const sb_real own = odds_of(peak - logit), odds = own + sums[ODDS], inverse = 1 / odds;
    const sb_real excess = (own - 1) + sums[ODDS], lost = excess - ((excess + 1) - 1);
    const sb_real log_odds = sb_fma(lost, inverse, sb_log(excess + 1)); /* as in log_of_odds() */
    const sb_real lse = peak + log_odds;
    const sb_real hard = row->hard * totals->label_shared;
    const sb_real spread =
        sb_select(row->weighted != 0,
                  sb_fma(row->soft * WEIGHT_UNIT, sums[CLASS_WEIGHT], sb_const(0)), row->smoothing);
    const sb_real z_slope = row->z_loss * lse, extra = sb_fma(z_slope, sb_const(2), spread);
    const sb_real at_label = quotient(sb_fma(own, extra, -(hard * sums[ODDS])), odds, inverse);
    factors[ODDS] = quotient(hard + extra, odds, inverse);
    factors[SB_AT_LABEL] =
        sb_fma(-row->soft, totals->label_shared, at_label) * slope_or_one(row, logit);
    const sb_real evenly = sb_fma(spread, log_odds, weighed(row->soft, sums[WEIGHTED_GAP]));
    const sb_real loss = weighed(hard, (peak - logit) + log_odds) + sb_fma(z_slope, lse, evenly);
    return sb_select(sb_is_finite(factors[ODDS]), loss, sb_nan());
}

SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    const sb_real even_share = fast_path ? row->soft : weighed(row->soft, kept[KEPT_CLASS_WEIGHT]);
    return sb_fma(kept[KEPT_ODDS], factors[ODDS], -even_share);
}
