/* Huber (1964). */
#include "../difference.h"

#define SB_OP "huber_loss"
#define SB_HAS_BACKWARD 1

SB_INLINE sb_term term(sb_term_args *at) {
    const sb_real error = at->pred - at->target, delta = at->setting;
    const sb_real clipped = sb_min(sb_max(error, -delta), delta);
    return term_of_difference(clipped * sb_fma(clipped, sb_const(-0.5), error), clipped);
}

#include SB_DRIVER(terms)
