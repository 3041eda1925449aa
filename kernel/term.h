/* What the kernel.c of an element-wise loss is written against; see drivers/terms.h. */
#pragma once

#include "kernel.h"

typedef struct {
    sb_real pred, target;
    sb_real setting, second_setting; /* the op's own parameters or flags, if it has any */
    sb_mask unusual;
    bool fast_path; /* a constant: the driver would rather come back than branch here */
    bool checked;   /* whether the call raises for a bad value */
    bool backward;  /* whether it is the backward op, where a value matters only if it is NaN */
} sb_term_args;

/* A loss, or NaN for a bad element, and its derivatives. */
typedef struct {
    sb_real value, by_pred, by_target;
} sb_term;

SB_INLINE sb_term sb_make_term(sb_real value, sb_real by_pred, sb_real by_target) {
    const sb_term made = {value, by_pred, by_target};
    return made;
}

SB_INLINE sb_term sb_select_term(sb_mask mask, sb_term set, sb_term clear) {
    return sb_make_term(sb_select(mask, set.value, clear.value),
                        sb_select(mask, set.by_pred, clear.by_pred),
                        sb_select(mask, set.by_target, clear.by_target));
}

/* Whether to run the code that puts the lanes of `rare` right. It must change no other lane. */
SB_INLINE bool sb_needs_care(sb_term_args *at, sb_mask rare) {
    at->unusual |= rare;
    return !at->fast_path && sb_any(rare);
}
