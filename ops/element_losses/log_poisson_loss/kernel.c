#include "../logs.h"

#define SB_OP "log_poisson_loss"
#define SB_HAS_BACKWARD 1

SB_INLINE sb_term term(sb_term_args *at) {
    const sb_real p = at->pred, y = at->target;
    sb_real rate = sb_moderate_exp(p), factor = p;
    const sb_mask far = sb_abs(p) > SB_DECAY_LIMIT;
    const sb_mask endless = sb_abs(y) == SB_INFINITY;
    if (sb_needs_care(at, far | endless)) {
        rate = sb_select(far, sb_exp(p), rate);
        /* An infinite rate outgrows y p, and a count of 0 cancels any p. */
        factor = sb_select(far & ((p == SB_INFINITY) | (y == 0)), sb_const(0), p);
        factor = sb_select(endless, sb_nan(), factor);
    }
    return with_stirling(at->setting, y, sb_make_term(sb_fma(-y, factor, rate), rate - y, -p));
}

#include SB_DRIVER(terms)
