/* Girshick (2015). */
#include "../difference.h"

#define SB_OP "smooth_l1_loss"
#define SB_HAS_BACKWARD 1

SB_INLINE sb_term term(sb_term_args *at) {
    const sb_real error = at->pred - at->target, beta = at->setting;
    const sb_mask near = sb_abs(error) < beta;
    sb_real slope = error * (1 / beta);
    /* There the reciprocal would overflow or lose bits. */
    const sb_mask extreme =
        (beta != 0) & ((beta < SB_SMALLEST_NORMAL) | (beta > 1 / SB_SMALLEST_NORMAL));
    if (sb_needs_care(at, extreme)) {
        slope = sb_select(extreme, error / beta, slope);
    }
    return term_of_difference(
        sb_select(near, slope * error * sb_const(0.5), sb_fma(beta, sb_const(-0.5), sb_abs(error))),
        sb_select(near, slope, sign_of(error)));
}

#include SB_DRIVER(terms)
