/* Poisson and binomial draws of a small mean, by inversion. */
#ifndef SAMEBITS_OPS_COUNT_INVERSION_H
#define SAMEBITS_OPS_COUNT_INVERSION_H

#include "counts.h"

/* For a mean under 10, less than 2^-98 of the mass lies past the last count. */
enum { LAST_INVERTED = 64, STEPS_AT_ONCE = 4 };

/* Inverts a law whose mass at k is that at k - 1 times (factor - (k - 1) drop) / k. Returns those
 * of the `wanted` lanes that found a count; the rest drew above the rounded sum of the masses. */
SB_INLINE sb_mask invert(sb_mask wanted, sb_word word, sb_real mass_at_zero, sb_real factor,
                         sb_real drop, sb_word *count) {
    /* Both are kept times k!, which spares each step a division. */
    sb_real mass = mass_at_zero, left = sb_uniform(word) - mass;
    sb_mask searching = wanted & (left >= 0);
    sb_real k = sb_const(0);
    *count = sb_splat_word(0);
    for (int done = 0; done < LAST_INVERTED && sb_any(searching); done += STEPS_AT_ONCE) {
        SB_UNROLL
        for (int step = 0; step < STEPS_AT_ONCE; step++) {
            *count += (sb_word)searching & 1;
            k += 1;
            mass *= factor;
            factor -= drop;
            left = sb_fma(left, k, -mass);
            searching &= left >= 0;
        }
    }
    return wanted & sb_not(searching);
}

#endif
