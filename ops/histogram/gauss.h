/* A Gaussian's mass in each bin: Imani and White (2018); Farebrother et al. (2024).
 *
 * Distances are in units of sigma sqrt(2), from an anchor: the value, moved into the bins if it
 * lies outside. Masses are differences of tails, never of numbers near 1, and all are multiplied by
 * 2 e^(beyond^2), so that those of a value far outside do not underflow. */
#pragma once

#include "bins.h"

#define TWO_OVER_ROOT_PI 0x1.20dd750429b6dp0

/* See mend_narrow_bins. */
#define NARROW_BIN SB_BY_WIDTH(0x1p-3F, 0x1p-7)

typedef struct {
    sb_real anchor, anchor_rest; /* in edge units; together they are as exact as float64 */
    sb_real scale;               /* from edge units to distances */
    sb_real beyond;              /* the distance from the anchor to the value */
    sb_real turn;                /* distances below this lie left of the value */
    sb_range reach;              /* the tails beyond all other edges are zero */
} gauss;

/* `at` is the position of the first of BIN_PARAMS. */
SB_INLINE gauss read_gauss(sb_args *args, int value_param, int at) {
    const bins all = read_bins(args, at);
    const sb_real64 position = position_among(&all, sb_arg64(args, value_param));
    const sb_real64 anchor = sb_min64(sb_max64(position, all.first), all.last) + 0.0;
    const sb_real64 mean_width =
        all.listed ? (all.last - all.first) / (double)args->columns : sb_splat64(1);
    const sb_real64 ratio = sb_arg64(args, at + GAUSS_SIGMA_RATIO);
    const sb_real64 sigma = sb_given(args, at + GAUSS_SIGMA)
                                ? sb_arg64(args, at + GAUSS_SIGMA) / all.unit
                                : ratio * mean_width;
    const sb_real64 scale = sb_min64(0x1.6a09e667f3bcdp-1 / sigma, sb_splat64((double)SB_LARGEST));
    /* From 2^60 on, every bin but the nearest has underflowed. */
    const sb_real outside = sb_narrow((position - anchor) * scale);
    gauss row;
    row.anchor = sb_narrow(anchor);
    row.anchor_rest = sb_narrow(anchor - sb_widen(row.anchor));
    row.scale = sb_narrow(scale);
    row.beyond = sb_min(sb_abs(outside), sb_const(0x1p60));
    row.turn = sb_select(outside > 0, sb_splat(SB_SMALLEST_NORMAL), sb_const(0));
    /* A little over the root of SB_DECAY_LIMIT. */
    const sb_real reach = sb_const(SB_BY_WIDTH(9, 26.5)) / row.scale + sb_abs(row.anchor_rest);
    row.reach.low = row.anchor - reach;
    row.reach.high = row.anchor + reach;
    args->fast_path = row.scale >= NARROW_BIN;
    return row;
}

SB_INLINE sb_real distance_to(const gauss *row, sb_real edge) {
    return ((edge - row->anchor) - row->anchor_rest) * row->scale;
}

/* z^2 - beyond^2 at a distance from the anchor, without cancelling. */
SB_INLINE sb_real exponent_at(const gauss *row, sb_real distance) {
    return sb_abs(distance) * sb_fma(row->beyond, sb_const(2), sb_abs(distance));
}

/* 1 / x within 1 ulp in float32, for x from 1 to 2^62. A GPU's quotient has a branch, which keeps
 * the edges from overlapping, so a guess from the bits is refined twice instead. */
SB_INLINE sb_real reciprocal(sb_real x) {
    const sb_real guess = sb_as_real(0x7EF311C7 - sb_as_word(x));
    const sb_real error = sb_fma(-x, guess, sb_const(1));
    const sb_real better = sb_fma(guess, sb_fma(error, error, error), guess);
    return sb_fma(better, sb_fma(-x, better, sb_const(1)), better);
}

/* sb_erfcx errs most near 0, where the tails that make the central bins are largest. This variable
 * is 0 there, so its rounding and the polynomial's fade away. Far out it errs by up to 2e-6, which
 * is less than the rounding of z^2 does to the tail. */
SB_INLINE sb_real central_erfcx(sb_real z) {
#if SB_BITS == 64
    return sb_erfcx(z);
#else
    const sb_scalar fit[] = {SB_CENTRAL_ERFCX_FIT32};
    const sb_real inverse = reciprocal(z + 2), u = z * inverse;
    return sb_fma(sb_horner(u, fit, SB_COUNT(fit)), u, sb_const(2)) * inverse;
#endif
}

/* The tail beyond an edge, negative on the left of the value. It is erfcx times sb_decay, with one
 * rounding less; the limit also hides whatever a huge distance made of either. */
SB_INLINE sb_real signed_tail(const gauss *row, sb_real edge) {
    const sb_real distance = distance_to(row, edge), exponent = exponent_at(row, distance);
    const sb_real erfcx = central_erfcx(row->beyond + sb_abs(distance));
    const sb_exp_parts decay = sb_split_exp(-exponent);
    const sb_real product = sb_fma(erfcx * decay.rest, decay.slope, erfcx);
    const sb_real tail =
        sb_select(exponent > SB_DECAY_LIMIT, sb_const(0), product * sb_power_of_two(decay.n));
    return sb_select(distance < row->turn, -tail, tail);
}

/* Over a bin much narrower than sigma the two tails cancel, so the density is expanded about the
 * bin's middle, z:  w (2 / sqrt(pi)) e^-z^2 (1 + w^2 H2(z) / 24 + w^4 H4(z) / 1920). */
SB_RARE sb_real mend_narrow_bins(gauss row, sb_real left, sb_real edge_width, sb_real mass) {
    const sb_real width = edge_width * row.scale;
    const sb_real middle = sb_fma(width, sb_const(0.5), distance_to(&row, left));
    const sb_real wz = width * (row.beyond + sb_abs(middle));
    const sb_real a = wz * wz, b = width * width;
    const sb_real second = (a * 2 - b) * sb_const(1.0 / 12);
    const sb_real fourth = (a * (a * 4 - b * 12) + b * b * 3) * sb_const(1.0 / 480);
    const sb_real series = width * sb_const(TWO_OVER_ROOT_PI) *
                           sb_decay(exponent_at(&row, middle)) * (second + fourth + 1);
    mass = sb_select(sb_fma(wz, sb_const(2), width) < NARROW_BIN, series, mass);
    return sb_select(edge_width > 0, mass, sb_nan());
}

/* NaN where the edges do not increase. */
SB_INLINE sb_real mass_of(const gauss *row, const sb_column *bin) {
    /* Only the bin that holds the value has a negative tail on the left and a positive on the
     * right. */
    const sb_mask holds_value = (sb_int)(sb_as_word(bin->at_left) & ~sb_as_word(bin->at_right)) < 0;
    const sb_real difference = bin->at_left - bin->at_right;
    const sb_real mass = sb_select(holds_value, difference + 2, difference);
    const sb_mask wide = bin->width * row->scale >= NARROW_BIN;
    return !bin->fast_path && sb_any(sb_not(wide))
               ? mend_narrow_bins(*row, bin->left, bin->width, mass)
               : mass;
}

/* e^-z^2 at a bin's left edge less that at its right, scaled as the masses are. It is the larger
 * one times an expm1, so that a narrow bin's does not cancel. */
SB_RARE sb_real density_drop(gauss row, sb_real left, sb_real width) {
    const sb_real from = distance_to(&row, left), to = distance_to(&row, left + width);
    const sb_real nearer = sb_min(exponent_at(&row, from), exponent_at(&row, to));
    const sb_real both = sb_fma(row.beyond, sb_const(2), sb_abs(from + to));
    const sb_real drop = sb_decay(nearer) * sb_expm1(-both * (width * row.scale));
    return sb_select(nearer < SB_DECAY_LIMIT, sb_select(from + to < 0, drop, -drop), sb_const(0));
}
