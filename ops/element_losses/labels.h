/* For the losses whose target is a label from 0 to 1. */
#pragma once

#include "kernel/term.h"

/* Another label spoils the loss in a checked call. Otherwise the formula's value stays, as in
 * libnd4j, unless the label is infinite. */
SB_INLINE sb_term unless_bad_label(sb_term_args *at, sb_real label, sb_term made) {
    /* One comparison, of the bits, finds them all. It finds -0 and NaN too. */
    if (sb_needs_care(at, sb_as_word(label) > sb_as_word(sb_const(1)))) {
        const sb_mask outside = (label < 0) | (label > 1);
        const sb_mask bad = at->checked ? outside : sb_abs(label) == SB_INFINITY;
        made.value = sb_select(bad, sb_nan(), made.value);
    }
    return made;
}
