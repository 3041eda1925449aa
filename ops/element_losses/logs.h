/* For the losses that take the logarithm of a chance, a rate or a count. */
#pragma once

#include "kernel/term.h"

/* ln x, from a `log` that is right only where x is normal. */
SB_INLINE sb_real mended(sb_real log, sb_real x) {
    const sb_real tiny = sb_log(x * sb_const(0x1p64)) - sb_const(64 * 0x1.62e42fefa39efp-1);
    const sb_real none = sb_select(x == 0, sb_splat(-SB_INFINITY), sb_nan());
    return sb_select(x >= SB_SMALLEST_NORMAL, log, sb_select(x > 0, tiny, none));
}

/* The logarithm of a negative number makes a loss NaN, but not its slope by the prediction. PyTorch
 * trains on that slope, so the backward op gives it in the lanes of `spared`. */
SB_INLINE sb_term sparing_slopes(const sb_term_args *at, sb_mask spared, sb_term made) {
    if (at->backward) {
        made.value = sb_select(spared & sb_not(sb_is_nan(at->target)), sb_const(0), made.value);
    }
    return made;
}

/* Adds Stirling's estimate of ln y! where y > 1, if the flag `full` is set. */
SB_INLINE sb_term with_stirling(sb_real full, sb_real y, sb_term made) {
    if (sb_any(full != 0)) {
        const sb_real log_y = sb_log(y), log_root_two_pi = sb_const(0.91893853320467274178);
        const sb_real stirling = sb_fma(y + sb_const(0.5), log_y, log_root_two_pi - y);
        made.value += sb_select(y > 1, stirling, sb_const(0));
        made.by_target += sb_select(y > 1, log_y + sb_const(0.5) / y, sb_const(0));
    }
    return made;
}
