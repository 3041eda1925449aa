#include "../labels.h"

#define SB_OP "log_loss"
#define SB_HAS_BACKWARD 1

/* ln x, from a `log` that is right only where x is normal. */
SB_INLINE sb_real mended(sb_real log, sb_real x) {
    const sb_real tiny = sb_log(x * sb_const(0x1p64)) - sb_const(64 * 0x1.62e42fefa39efp-1);
    const sb_real none = sb_select(x == 0, sb_splat(-SB_INFINITY), sb_nan());
    return sb_select(x >= SB_SMALLEST_NORMAL, log, sb_select(x > 0, tiny, none));
}

/* Where a chance is tiny, zero, negative or NaN. */
SB_INLINE sb_term term_at_edge(sb_real y, sb_real yes, sb_real no, sb_real log_yes,
                               sb_real log_no) {
    const sb_real zero = sb_const(0);
    const sb_real value =
        zero - sb_select(y == 0, zero, y * log_yes) - sb_select(y == 1, zero, (1 - y) * log_no);
    return sb_make_term(sb_select((yes >= 0) & (no >= 0), value, sb_nan()),
                        sb_select(y == 1, zero, (1 - y) / no) - sb_select(y == 0, zero, y / yes),
                        log_no - log_yes);
}

SB_INLINE sb_term term(sb_term_args *at) {
    const sb_real p = at->pred, y = at->target, eps = at->setting;
    const sb_real yes = p + eps, no = (1 - p) + eps;
    /* A logarithm near 0 is no larger than what its argument lost in rounding, so add that back. */
    const sb_real log_yes = sb_log(yes) + ((p - yes) + eps);
    const sb_real log_no = sb_log(no) + (((1 - no) - p) + eps);
    /* Over one denominator, the slope's two fractions do not cancel. */
    const sb_real excess = sb_fma(sb_fma(y, sb_const(-2), sb_const(1)), eps, p - y);
    const sb_real both = yes * no;
    sb_term made =
        sb_make_term(sb_fma(-y, log_yes, (y - 1) * log_no), excess / both, log_no - log_yes);
    const sb_mask edge = sb_not(both >= 4 * SB_SMALLEST_NORMAL);
    if (sb_needs_care(at, edge)) {
        const sb_term exact = term_at_edge(y, yes, no, mended(log_yes, yes), mended(log_no, no));
        made.value = sb_select(edge, exact.value, made.value);
        made.by_pred = sb_select(edge, exact.by_pred, made.by_pred);
        made.by_target = sb_select(edge, exact.by_target, made.by_target);
    }
    return unless_bad_label(at, y, made);
}

#include SB_DRIVER(terms)
