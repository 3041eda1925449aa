#include "kernel/term.h"

#define SB_OP "hinge_loss"
#define SB_HAS_BACKWARD 1

SB_INLINE sb_term term(sb_term_args *at) {
    const sb_real minus_sign = sb_fma(at->target, sb_const(-2), sb_const(1));
    const sb_real shortfall = sb_fma(minus_sign, at->pred, sb_const(1));
    const sb_mask safe = shortfall <= 0;
    return sb_make_term(sb_select(safe, sb_const(0), shortfall),
                        sb_select(safe, sb_const(0), minus_sign),
                        sb_select(safe, sb_const(0), at->pred * -2));
}

#include SB_DRIVER(terms)
