/* With odds = e^-|p| and miss = (p > 0) - t:
 *     loss = p miss + ln(1 + odds),   gradient = miss -+ odds / (1 + odds).
 * For t in [0, 1] neither term of the loss is negative, so nothing cancels. A pos_weight q
 * multiplies the miss where p <= 0, and the terms with odds by the mass (1 - t) + q t. */
#include "../labels.h"

#include "../../logistic.h"
#include "lanes/products.h"

#define SB_OP "sigmoid_cross_entropy"
#define SB_HAS_BACKWARD 1
#define SB_SETTINGS 2

SB_INLINE sb_term term(sb_term_args *at) {
    const sb_real p = at->pred, smoothing = at->setting, q = at->second_setting;
    const sb_mask positive = p > 0;
    const sb_real hard_miss = sb_select(positive, sb_const(1), sb_const(0)) - at->target;
    const sb_real centred = at->target - sb_const(0.5);
    sb_real miss = sb_fma(smoothing, centred, hard_miss), mass = sb_const(1);
    const sb_exp_parts parts = sb_split_exp(-sb_abs(p));
    const sb_real mantissa = sb_fma(parts.slope, parts.rest, sb_const(1));
    const sb_mask far = sb_abs(p) > SB_DECAY_LIMIT;
    const bool any_far = sb_needs_care(at, far);
    const sb_real power = sb_power_of_two(parts.n);
    const sb_real odds = mantissa * (any_far ? sb_select(far, sb_const(0), power) : power);
    const sb_real log = log1p_of_odds(odds);
    sb_real by_label = p;
    if (sb_needs_care(at, q != 1)) {
        const sb_real t = sb_fma(-smoothing, centred, at->target);
        mass = sb_select(q == 1, mass, sb_fma(q, t, sb_fma(smoothing, centred, 1 - at->target)));
        miss = sb_select(positive, miss, miss * q);
        by_label = sb_select(q == 1, p, sb_fma(1 - q, log, sb_select(positive, p, p * q)));
    }
    sb_real value = sb_fma(p, miss, log * mass);
    sb_real slope = sb_fma(sb_select(positive, -odds, odds) * mass, larger_chance(odds), miss);
    if (any_far) {
        /* Far out, the odds are too small to add to a miss. Without one, they are the whole loss.
         * They may be subnormal, so they stay out of all arithmetic. */
        const sb_mask vanishes = sb_abs(p) > SB_BY_WIDTH(110, 750);
        const sb_real lifted = sb_select(
            far & sb_not(vanishes), mantissa * sb_power_of_two(parts.n + 64) * mass, sb_const(0));
        const sb_real tail = sb_careful_product(lifted, sb_const(0x1p-64));
        value = sb_select(far, sb_select(miss == 0, tail, p * miss), value);
        slope = sb_select(
            far, sb_select(miss == 0, sb_select(positive & (tail != 0), -tail, tail), miss), slope);
    }
    return unless_bad_label(at, at->target, sb_make_term(value, slope, (smoothing - 1) * by_label));
}

#include SB_DRIVER(terms)
