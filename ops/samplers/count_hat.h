/* Poisson and binomial draws of a large mean, by Hörmann's transformed rejection. */
#pragma once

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

/* The height is uniform on (0, HEIGHT_STEPS]. The first word's low bits say in which step
 * it lies. */
#define HEIGHT_STEPS 4096

SB_INLINE sb_real step_of(sb_word word) {
    return sb_as_real(word % HEIGHT_STEPS | sb_as_word(sb_const(0x1p52))) - 0x1p52;
}

SB_INLINE proposal propose(const count_hat *hat, sb_word word, sb_real within_step) {
    const sb_real u = (sb_as_real(word / HEIGHT_STEPS | sb_as_word(sb_const(1))) - 1.5) + 0x1p-53;
    const sb_real steepness = 1 / (0.5 - sb_abs(u));
    const sb_real line = sb_fma(hat->b, u, hat->rest + hat->shift);
    const sb_real rounded = sb_fma(hat->a * steepness, u * 2, line) + ROUNDER;
    const sb_real offset = rounded - ROUNDER;
    const proposal made = {word_of_whole(hat->whole) + word_of_rounded(rounded),
                           hat->whole + offset, offset - hat->rest,
                           (step_of(word) + within_step) * (hat->area * (1.0 / HEIGHT_STEPS)),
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

/* The logarithm of a proposal's height over its mass, and a bound on the error of that. */
typedef struct {
    sb_real gap, error;
} squeeze;

/* `ratio` is the height's to the slope, whose logarithm is found within ROUGH_LOG_ERROR. Its sum
 * comes inverted, so that one division can serve the estimate too. */
SB_INLINE squeeze squeeze_of(ratio_parts ratio, sb_real inverse_sum, mass_estimate mass) {
    const sb_real v = ratio.difference * inverse_sum;
    const sb_real whole = sb_fma(ratio.power, sb_const(BRIEF(0x1.62e42fefa39efp-1)), mass.exponent);
    const squeeze made = {sb_fma(v, sb_fma(v * v, sb_const(BRIEF(2.0 / 3)), sb_const(2)), whole),
                          mass.error + ROUGH_LOG_ERROR};
    return made;
}

/* Where it cannot tell what is_under() would. That is about one in 700, where the papers' squeeze
 * would seldom settle a whole register or warp. */
SB_INLINE sb_mask is_close(squeeze of) {
    return sb_abs(of.gap) <= of.error;
}

/* From the squeeze at the top of a word's step: settles the lanes where all heights in that step
 * fare alike, and returns those where they are under. At its foot the gap is less by under
 * 1 / step. */
SB_INLINE sb_mask is_step_under(squeeze at_top, sb_word word, sb_mask possible, sb_mask *settled) {
    const sb_mask under = at_top.gap < -at_top.error;
    *settled = under | sb_not(possible) | ((at_top.gap - at_top.error) * step_of(word) > 1);
    return under & possible;
}

/* Both sides are squared. */
SB_INLINE sb_mask is_under(const count_hat *hat, proposal at, count_mass mass) {
    return at.height * at.height * mass.spread <
           sb_decay(mass.exponent * 2) * at.slope * at.slope * (hat->variance * TWO_PI);
}
