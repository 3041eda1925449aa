/* With gap = peak - logit, class weights c, smoothing s and the label y, the target is
 *     t = (1 - s) c onehot(y) + s c / classes,
 *     loss = sum(t (ln sum(e^-gap) + gap)) + z lse^2,   lse = peak + ln sum(e^-gap),
 *     gradient = softmax (sum(t) + 2 z lse) - t.
 * The label's odds stay apart from the others', so that a confident row's loss and gradient keep
 * their digits. A soft cap applies to the logits first, and its slope to the gradient last. */
#pragma once

#include "../../softmax.h"
#include "kernel/row.h"
#include "params.h"

enum { INPUTS = 1, PEAKS = 1 };
enum { ODDS, WEIGHTED_GAP, CLASS_WEIGHT, SUMS };
enum { KEPT_ODDS, KEPT_CLASS_WEIGHT, KEPT }; /* both times the cap's slope */

#define SB_ROW_LABELS LABELS
#define SB_ROW_IGNORED IGNORE_INDEX
#define SB_ROW_PEAK capped
#define SB_FAST_PATH_SUMS 2
#define SB_ROW_OFTEN_LONG 1
#define SB_ROW_ONE_SUM(row) ((row)->smoothing == 0)
#define SB_HAS_BACKWARD 1
#define SB_FAST_PATH_KEPT 1

typedef struct {
    sb_real hard, soft;          /* 1 - s, and s / classes */
    sb_real smoothing, weighted; /* the latter is 1 with class weights */
    sb_real z_loss;
    sb_real cap, inverse_cap; /* both 0 for none */
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *row) {
    row->smoothing = sb_arg(args, SMOOTHING);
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

/* With e = e^-2x, tanh(x) is (1 - e) / (1 + e); nearer to 1, it errs less as 1 - 2e / (1 + e). */
SB_INLINE sb_real capped(const setup *row, sb_real logit) {
    if (!sb_any(row->cap != 0)) {
        return logit;
    }
    const sb_real x = sb_abs(logit) * row->inverse_cap;
    const sb_exp_parts parts = sb_split_exp(sb_select(x > 20, sb_const(-40), x * -2));
    const sb_real scale = sb_power_of_two(parts.n);
    const sb_mask far = x > sb_const(0.5);
    const sb_real less = sb_select(far, sb_const(0), sb_const(1));
    const sb_real above = sb_abs(sb_fma(parts.slope * parts.rest, scale, scale - less));
    const sb_real share = above / sb_fma(parts.slope * parts.rest, scale, scale + 1);
    const sb_real size = sb_select(far, sb_fma(share * -2, row->cap, row->cap), share * row->cap);
    return sb_flip_sign(size, sb_as_word(logit));
}

SB_INLINE sb_real slope_at(const setup *row, sb_real capped_logit) {
    const sb_real share = capped_logit * row->inverse_cap;
    const sb_real slope = sb_max(sb_fma(-share, share, sb_const(1)), sb_const(0));
    return sb_select(row->cap != 0, slope, sb_const(1));
}

SB_INLINE void add_up(const setup *row, const sb_column *column, sb_real *terms, sb_real *kept) {
    const bool fast_path = column->fast_path;
    const sb_real logit = fast_path ? column->input[LOGITS] : capped(row, column->input[LOGITS]);
    const sb_real gap = column->peak[LOGITS] - logit;
    const sb_real slope = fast_path ? sb_const(1) : slope_at(row, logit);
    terms[ODDS] = odds_of(gap);
    terms[WEIGHTED_GAP] = fast_path ? gap : weighed(column->shared, gap);
    terms[CLASS_WEIGHT] = column->shared;
    kept[KEPT_ODDS] = fast_path ? terms[ODDS] : terms[ODDS] * slope;
    kept[KEPT_CLASS_WEIGHT] = column->shared * slope;
}

SB_INLINE sb_real finish(const setup *row, const sb_row_totals *totals, sb_real *factors) {
    const sb_real *sums = totals->sums;
    const sb_real logit = capped(row, totals->label_input), peak = totals->peak[LOGITS];
    const sb_real own = odds_of(peak - logit), odds = own + sums[ODDS];
    const sb_real log_odds = log_of_odds(own, sums[ODDS]), lse = peak + log_odds;
    const sb_real hard = row->hard * totals->label_shared;
    const sb_real spread =
        sb_select(row->weighted != 0, row->soft * sums[CLASS_WEIGHT], row->smoothing);
    const sb_real z_slope = row->z_loss * lse, extra = sb_fma(z_slope, sb_const(2), spread);
    const sb_real at_label = sb_fma(own, extra, -(hard * sums[ODDS])) / odds;
    factors[ODDS] = (hard + extra) / odds;
    factors[SB_AT_LABEL] =
        sb_fma(-row->soft, totals->label_shared, at_label) * slope_at(row, logit);
    const sb_real evenly = sb_fma(spread, log_odds, weighed(row->soft, sums[WEIGHTED_GAP]));
    const sb_real loss = weighed(hard, (peak - logit) + log_odds) + sb_fma(z_slope, lse, evenly);
    return sb_select(sb_is_finite(factors[ODDS]), loss, sb_nan());
}

SB_INLINE sb_real emit(const setup *row, const sb_real *kept, const sb_real *factors,
                       bool fast_path) {
    const sb_real even_share = fast_path ? row->soft : row->soft * kept[KEPT_CLASS_WEIGHT];
    return sb_fma(kept[KEPT_ODDS], factors[ODDS], -even_share);
}
