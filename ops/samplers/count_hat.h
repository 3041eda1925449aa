/* Poisson and binomial draws of a large mean, by Hörmann's transformed rejection. */
#ifndef SAMEBITS_OPS_COUNT_HAT_H
#define SAMEBITS_OPS_COUNT_HAT_H

#include "count_mass.h"
#include "counts.h"

/* The hats hold from this mean on. */
#define SMALLEST_HAT_MEAN 10.0
#define ROUGH_LOG_ERROR 0x1p-12

/* A uniform u in (-1/2, 1/2) proposes the integer nearest to (2a / (1/2 - |u|) + b) u + mean +
 * shift. The hat is the density of that, times area / sqrt(2 pi variance). The mean is whole +
 * rest, so that no count is rounded. */
typedef struct {
    sb_real a, b, shift, area;
    sb_real whole, rest, variance;
} count_hat;

typedef struct {
    sb_word count;
    sb_real k;             /* the count, rounded; it may be negative */
    sb_real excess;        /* over the mean */
    sb_real height, slope; /* their ratio is uniform between 0 and the hat */
} proposal;

SB_INLINE proposal propose(const count_hat *hat, const sb_word *words) {
    const sb_real u = (sb_as_real(words[0] >> 12 | sb_as_word(sb_const(1))) - 1.5) + 0x1p-53;
    const sb_real steepness = 1 / (0.5 - sb_abs(u));
    const sb_real line = sb_fma(hat->b, u, hat->rest + hat->shift);
    const sb_real rounded = sb_fma(hat->a * steepness, u * 2, line) + ROUNDER;
    const sb_real offset = rounded - ROUNDER;
    const proposal made = {word_of_whole(hat->whole) + word_of_rounded(rounded),
                           hat->whole + offset, offset - hat->rest,
                           sb_positive_uniform(words[1]) * hat->area,
                           sb_fma(hat->a * steepness, steepness, hat->b)};
    return made;
}

/* x / y = 2^power (1 + v) / (1 - v) for a small v = difference / sum. The difference of their bits
 * gives the power. */
typedef struct {
    sb_real power, difference, sum;
} ratio_parts;

SB_INLINE ratio_parts split_ratio(sb_real x, sb_real y) {
    const sb_word field = (sb_as_word(x) - sb_as_word(y) + sb_as_word(sb_const(1.5))) >> 52;
    const sb_real power = sb_as_real(field | sb_as_word(sb_const(0x1p52))) - (0x1p52 + 1023);
    const sb_real scaled = y * sb_as_real(field << 52);
    const ratio_parts parts = {power, x - scaled, x + scaled};
    return parts;
}

/* Returns the lanes where an estimate cannot tell what is_under() would. That is about one in 700,
 * where the papers' squeeze would seldom settle a whole register or warp. `ratio` is the height's
 * to the slope, whose logarithm is found within ROUGH_LOG_ERROR. Its sum comes inverted, so that
 * one division can serve the estimate too. */
SB_INLINE sb_mask squeeze(ratio_parts ratio, sb_real inverse_sum, mass_estimate mass,
                          sb_mask *under) {
    const sb_real v = ratio.difference * inverse_sum;
    const sb_real gap = sb_fma(v, sb_fma(v * v, sb_const(2.0 / 3), sb_const(2)),
                               sb_fma(ratio.power, sb_const(0x1.62e42fefa39efp-1), mass.exponent));
    *under = gap < 0;
    return sb_abs(gap) <= mass.error + ROUGH_LOG_ERROR;
}

/* What a proposal comes to by the squeeze alone. */
typedef struct {
    proposal at;
    sb_mask accepted, close; /* the first counts only where the second is false */
} hat_try;

/* Both sides are squared. */
SB_INLINE sb_mask is_under(const count_hat *hat, proposal at, count_mass mass) {
    return at.height * at.height * mass.spread <
           sb_decay(mass.exponent * 2) * at.slope * at.slope * (hat->variance * TWO_PI);
}

#endif
