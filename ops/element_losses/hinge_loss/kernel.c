#include "../labels.h"

#define SB_OP "hinge_loss"
#define SB_HAS_BACKWARD 1

SB_INLINE sb_term term(sb_term_args *at) {
    const sb_real label = sb_select(at->target == -1, sb_const(0), at->target);
    const sb_real minus_sign = sb_fma(label, sb_const(-2), sb_const(1));
    const sb_real shortfall = sb_fma(minus_sign, at->pred, sb_const(1));
    const sb_mask safe = shortfall <= 0;
    const sb_term made = sb_make_term(sb_select(safe, sb_const(0), shortfall),
                                      sb_select(safe, sb_const(0), minus_sign),
                                      sb_select(safe, sb_const(0), at->pred * -2));
    return unless_bad_label(at, label, made);
}

#include SB_DRIVER(terms)
