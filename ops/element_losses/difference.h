/* For the losses that depend on pred - target alone. */
#pragma once

#include "kernel/term.h"

#define SB_OF_DIFFERENCE 1

SB_INLINE sb_term term_of_difference(sb_real value, sb_real slope) {
    return sb_make_term(value, slope, -slope);
}

/* -1, 0 or 1. */
SB_INLINE sb_real sign_of(sb_real x) {
    return sb_select(x == 0, sb_const(0), sb_flip_sign(sb_const(1), sb_as_word(x)));
}
