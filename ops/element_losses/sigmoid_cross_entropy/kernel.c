/* With odds = e^-|p| and miss = (p > 0) - t:
 *     loss = p miss + ln(1 + odds),   gradient = miss -+ odds / (1 + odds).
 * For t in [0, 1] neither term of the loss is negative, so nothing cancels. */
#include "../labels.h"

#include "../../logistic.h"
#include "lanes/products.h"

#define SB_OP "sigmoid_cross_entropy"
#define SB_HAS_BACKWARD 1

SB_INLINE sb_term term(sb_term_args *at) {
    const sb_real p = at->pred, smoothing = at->setting;
    const sb_mask positive = p > 0;
    const sb_real hard_miss = sb_select(positive, sb_const(1), sb_const(0)) - at->target;
    const sb_real miss = sb_fma(smoothing, at->target - sb_const(0.5), hard_miss);
    const sb_exp_parts parts = sb_split_exp(-sb_abs(p));
    const sb_real mantissa = sb_fma(parts.slope, parts.rest, sb_const(1));
    const sb_mask far = sb_abs(p) > SB_DECAY_LIMIT;
    const bool any_far = sb_needs_care(at, far);
    const sb_real power = sb_power_of_two(parts.n);
    const sb_real odds = mantissa * (any_far ? sb_select(far, sb_const(0), power) : power);
    sb_real value = sb_fma(p, miss, log1p_of_odds(odds));
    sb_real slope = sb_fma(sb_select(positive, -odds, odds), larger_chance(odds), miss);
    if (any_far) {
        /* Far out, the odds are too small to add to a miss. Without one, they are the whole loss.
         * They may be subnormal, so they stay out of all arithmetic. */
        const sb_mask vanishes = sb_abs(p) > SB_BY_WIDTH(110, 750);
        const sb_real lifted = sb_select(far & sb_not(vanishes),
                                         mantissa * sb_power_of_two(parts.n + 64), sb_const(0));
        const sb_real tail = sb_careful_product(lifted, sb_const(0x1p-64));
        value = sb_select(far, sb_select(miss == 0, tail, p * miss), value);
        slope = sb_select(
            far, sb_select(miss == 0, sb_select(positive & (tail > 0), -tail, tail), miss), slope);
    }
    return unless_bad_label(at, at->target, sb_make_term(value, slope, (smoothing - 1) * p));
}

#include SB_DRIVER(terms)
