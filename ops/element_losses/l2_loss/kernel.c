#include "kernel/term.h"

#define SB_OP "l2_loss"
#define SB_HAS_BACKWARD 1

SB_INLINE sb_term term(sb_term_args *at) {
    return sb_make_term(at->pred * sb_const(0.5) * at->pred, at->pred, sb_const(0));
}

#include SB_DRIVER(terms)
