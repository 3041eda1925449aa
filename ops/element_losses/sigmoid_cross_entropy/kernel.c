/* With odds = e^-|p| and miss = (p > 0) - t:
 *     loss = p miss + ln(1 + odds),   gradient = miss -+ odds / (1 + odds).
 * For t in [0, 1] neither term of the loss is negative, so nothing cancels. */
#include "kernel/term.h"

#include "../../logistic.h"

#define SB_OP "sigmoid_cross_entropy"

SB_INLINE sb_term term(sb_term_args *at) {
    const sb_real p = at->pred, smoothing = at->setting;
    const sb_mask positive = p > 0;
    const sb_real hard_miss = sb_select(positive, sb_const(1), sb_const(0)) - at->target;
    const sb_real miss = sb_fma(smoothing, at->target - sb_const(0.5), hard_miss);
    sb_real odds = sb_moderate_exp(-sb_abs(p)), factor = p;
    const sb_mask far = sb_abs(p) > SB_DECAY_LIMIT;
    if (sb_needs_care(at, far)) {
        odds = sb_select(far, sb_exp(-sb_abs(p)), odds);
        /* An infinite logit on the right side costs nothing. */
        factor = sb_select(far & (miss == 0), sb_const(0), p);
    }
    const sb_real slope = sb_fma(sb_select(positive, -odds, odds), larger_chance(odds), miss);
    return sb_make_term(sb_fma(factor, miss, log1p_of_odds(odds)), slope, (smoothing - 1) * p);
}

#include SB_DRIVER(terms)
