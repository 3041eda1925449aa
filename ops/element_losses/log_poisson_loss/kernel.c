#include "kernel/term.h"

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
    sb_term made = sb_make_term(sb_fma(-y, factor, rate), rate - y, -p);
    if (sb_any(at->setting != 0)) {
        const sb_real log_y = sb_log(y), log_root_two_pi = sb_const(0.91893853320467274178);
        const sb_real stirling = sb_fma(y + sb_const(0.5), log_y, log_root_two_pi - y);
        made.value += sb_select(y > 1, stirling, sb_const(0));
        made.by_target += sb_select(y > 1, log_y + sb_const(0.5) / y, sb_const(0));
    }
    return made;
}

#include SB_DRIVER(terms)
