#include "../labels.h"
#include "../logs.h"

#include "lanes/products.h"

#define SB_OP "log_loss"
#define SB_HAS_BACKWARD 1
#define SB_SETTINGS 2

/* What `clamp` keeps a logarithm and the slope's denominator above. */
#define LOWEST_LOG sb_const(-100)
#define LOWEST_DENOMINATOR sb_const(1e-12)

/* The value and the slope by p, where a chance is tiny, zero, negative or NaN. */
SB_INLINE sb_term term_at_edge(sb_real y, sb_real yes, sb_real no, sb_real log_yes,
                               sb_real log_no) {
    const sb_real zero = sb_const(0);
    const sb_real value =
        zero - sb_select(y == 0, zero, y * log_yes) - sb_select(y == 1, zero, (1 - y) * log_no);
    return sb_make_term(sb_select((yes >= 0) & (no >= 0), value, sb_nan()),
                        sb_select(y == 1, zero, (1 - y) / no) - sb_select(y == 0, zero, y / yes),
                        zero);
}

/* On the fast path, `both` is at least LOWEST_DENOMINATOR. A GPU then needs the steps of its own
 * division, but not that one's branch for extreme exponents, which costs as much again. */
SB_INLINE sb_real slope_of(sb_term_args *at, sb_real excess, sb_real both) {
#if defined __CUDA_ARCH__ && SB_BITS == 32
    if (at->fast_path) {
        at->unusual |= sb_is_tiny(excess);
        sb_real inverse;
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(both));
        inverse = sb_fma(inverse, sb_fma(-both, inverse, sb_const(1)), inverse);
        const sb_real guess = excess * inverse;
        return sb_fma(-sb_fma(both, guess, -excess), inverse, guess);
    }
#endif
    (void)at;
    return excess / both;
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
    sb_term made = sb_make_term(sb_fma(-y, log_yes, (y - 1) * log_no), slope_of(at, excess, both),
                                log_no - log_yes);
    const sb_mask clamp = at->second_setting != 0;
    const sb_real lowest = sb_select(clamp, LOWEST_DENOMINATOR, sb_splat(4 * SB_SMALLEST_NORMAL));
    const sb_mask edge = sb_not(both >= (at->fast_path ? LOWEST_DENOMINATOR : lowest));
    if (sb_needs_care(at, edge)) {
        const sb_real of_yes = mended(log_yes, yes), of_no = mended(log_no, no);
        const sb_real bound = sb_select(clamp, LOWEST_LOG, sb_splat(-SB_INFINITY));
        sb_term exact = term_at_edge(y, yes, no, sb_max(of_yes, bound), sb_max(of_no, bound));
        exact.by_pred = sb_select(clamp, excess / LOWEST_DENOMINATOR, exact.by_pred);
        exact.by_target = of_no - of_yes;
        made = sb_select_term(edge, exact, made);
    }
    return unless_bad_label(at, y, made);
}

#include SB_DRIVER(terms)
