/* A value's mass, split between the two nearest bin centres so that their mean is the value:
 * Schrittwieser et al. (2020). Beyond the outer centres, the outer bin has it all. */
#pragma once

#include "bins.h"

typedef struct {
    sb_real lower_edge, upper_edge; /* the left ones of the two bins */
    sb_real lower_mass, upper_mass;
} two_hot;

SB_INLINE sb_real left_edge(const sb_args *args, int at, sb_real bin) {
    return sb_given(args, at + BIN_SUPPORT) ? sb_edges_at(args, at + BIN_SUPPORT, bin) : bin;
}

SB_INLINE sb_real64 centre_of(const sb_args *args, int at, sb_real bin) {
    return sb_widen(left_edge(args, at, bin)) * 0.5 + sb_widen(left_edge(args, at, bin + 1)) * 0.5;
}

/* The last bin up to `last` whose centre is not beyond the position, or else the first. */
SB_INLINE sb_real find_lower_bin(const sb_args *args, int at, sb_real64 position, sb_real last) {
    if (!sb_given(args, at + BIN_SUPPORT)) {
        return sb_min(sb_narrow(sb_max64(sb_floor64(position - 0.5), sb_splat64(0))), last);
    }
    sb_real bin = sb_const(0);
    int64_t step = 1;
    while (2 * step < args->columns) {
        step *= 2;
    }
    for (; step > 0; step /= 2) {
        const sb_real next = sb_min(bin + (sb_scalar)step, last);
        bin =
            sb_select(sb_narrow_mask(sb_at_most64(centre_of(args, at, next), position)), next, bin);
    }
    return bin;
}

/* `at` is the position of the first of BIN_PARAMS. With `slope`, the masses are replaced by their
 * derivatives for the value; at a centre, those from the right. */
SB_INLINE two_hot read_two_hot(sb_args *args, int value_param, int at, bool slope) {
    const bins all = read_bins(args, at);
    const sb_real64 value = sb_arg64(args, value_param), position = position_among(&all, value);
    const sb_real last = sb_const(args->columns - 1);
    const sb_real lower = find_lower_bin(args, at, position, last);
    const sb_real64 centre = centre_of(args, at, lower);
    const sb_real64 distance = centre_of(args, at, sb_min(lower + 1, last)) - centre;
    const sb_mask between = sb_narrow_mask(sb_at_most64(centre, position)) & (lower < last);
    const sb_real64 share = (slope ? position_slope(&all, value) : position - centre) / distance;
    two_hot row;
    row.lower_edge = left_edge(args, at, lower);
    row.upper_edge = left_edge(args, at, lower + 1);
    row.upper_mass = sb_select(between, sb_narrow(share), sb_const(0));
    row.lower_mass =
        slope ? 0 - row.upper_mass : sb_select(between, sb_narrow(1 - share), sb_const(1));
    return row;
}

/* NaN where the edges do not increase. */
SB_INLINE sb_real mass_of(const two_hot *row, const sb_column *bin) {
    const sb_real upper = sb_select(bin->left == row->upper_edge, row->upper_mass, sb_const(0));
    const sb_real mass = sb_select(bin->left == row->lower_edge, row->lower_mass, upper);
    return bin->fast_path ? mass : sb_select(bin->width > 0, mass, sb_nan());
}
