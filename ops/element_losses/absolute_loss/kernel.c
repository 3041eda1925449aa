#include "../difference.h"

#define SB_OP "absolute_loss"
#define SB_HAS_BACKWARD 1

SB_INLINE sb_term term(sb_term_args *at) {
    const sb_real error = at->pred - at->target;
    return term_of_difference(sb_abs(error), sign_of(error));
}

#include SB_DRIVER(terms)
