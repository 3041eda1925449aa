#include "../logs.h"

#define SB_OP "poisson_loss"
#define SB_HAS_BACKWARD 1
#define SB_SETTINGS 2

/* Where the rate is tiny, infinite, negative or NaN, or the count is infinite. */
SB_INLINE sb_term term_at_edge(sb_real p, sb_real y, sb_real rate) {
    const sb_mask endless = rate == SB_INFINITY;
    const sb_real log = sb_select(endless, rate, mended(sb_log(rate), rate));
    /* An infinite rate outgrows its logarithm, and a count of 0 cancels any. */
    const sb_real value = sb_fma(-y, sb_select(endless | (y == 0), sb_const(0), log), p);
    return sb_make_term(sb_select((rate >= 0) & sb_is_finite(y), value, sb_nan()),
                        1 - sb_select((y == 0) & (rate == 0), sb_const(0), y / rate), -log);
}

SB_INLINE sb_term term(sb_term_args *at) {
    const sb_real p = at->pred, y = at->target, eps = at->setting;
    const sb_real rate = p + eps;
    /* A logarithm near 0 is no larger than what its argument lost in rounding, so add that back. */
    const sb_real lost = sb_select(p > eps, (p - rate) + eps, (eps - rate) + p);
    const sb_real log = sb_log(rate) + sb_select(rate < 2, lost, sb_const(0));
    sb_term made = sb_make_term(sb_fma(-y, log, p), ((p - y) + eps) / rate, -log);
    const sb_mask edge =
        sb_not((rate >= SB_SMALLEST_NORMAL) & (rate < SB_INFINITY) & sb_is_finite(y));
    if (sb_needs_care(at, edge)) {
        made = sb_select_term(edge, sparing_slopes(at, rate < 0, term_at_edge(p, y, rate)), made);
    }
    return with_stirling(at->second_setting, y, made);
}

#include SB_DRIVER(terms)
