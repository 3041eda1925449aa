/* Poisson and binomial draws of a small mean, by inversion. */
#pragma once

#include "counts.h"

/* For a mean under 10, less than 2^-98 of the mass lies past the last count. */
enum { LAST_INVERTED = 64, FIRST_STEPS = 12, LATER_STEPS = 4 };

/* The mass at k and what is left of the uniform are kept times k!, which spares a division. */
typedef struct {
    sb_real k, mass, left, factor, drop;
    sb_word ended;  /* in its top bit: `left` has been negative */
    sb_word beyond; /* the steps that were taken after that */
} search;

SB_INLINE void take_steps(search *at, int steps) {
    SB_UNROLL
    for (int step = 0; step < steps; step++) {
        at->beyond += at->ended >> 63;
        at->k += 1;
        at->mass *= at->factor;
        at->factor -= at->drop;
        at->left = sb_fma(at->left, at->k, -at->mass);
        at->ended |= sb_as_word(at->left);
    }
}

/* Inverts a law whose mass at k is that at k - 1 times (factor - (k - 1) drop) / k. Returns those
 * of the `wanted` lanes that found a count; the rest drew above the rounded sum of the masses. */
SB_INLINE sb_mask invert(sb_mask wanted, sb_word word, sb_real mass_at_zero, sb_real factor,
                         sb_real drop, sb_word *count) {
    const sb_real left = sb_uniform(word) - mass_at_zero;
    search at = {sb_const(0), mass_at_zero, left, factor, drop, sb_as_word(left), sb_splat_word(0)};
    unsigned taken = FIRST_STEPS;
    take_steps(&at, FIRST_STEPS);
    for (; taken < LAST_INVERTED && sb_any(wanted & ((sb_int)at.ended >= 0));
         taken += LATER_STEPS) {
        take_steps(&at, LATER_STEPS);
    }
    *count = taken - at.beyond;
    return wanted & ((sb_int)at.ended < 0);
}
