/* Bins, as the row driver presents them: edge e stands for the value start + e * unit. Equal bins
 * have the edges 0, 1, 2, ..., which are exact however many there are. */
#pragma once

#include "kernel/row.h"

#include "bin_order.h"

#define SB_ROW_BINS 1

typedef struct {
    sb_real64 start, unit;
    sb_real64 first, last; /* edges */
    bool listed, symlog;
} bins;

/* `at` is the position of the first of BIN_PARAMS. */
SB_INLINE bins read_bins(sb_args *args, int at) {
    bins all;
    all.listed = sb_given(args, at + BIN_SUPPORT);
    all.symlog = sb_option(args, at + BIN_TRANSFORM) != 0;
    if (all.listed) {
        all.start = sb_splat64(0);
        all.unit = sb_splat64(1);
        all.first = sb_widen(sb_edges_at(args, at + BIN_SUPPORT, sb_const(0)));
        all.last = sb_widen(sb_edges_at(args, at + BIN_SUPPORT, sb_const(args->columns)));
    } else {
        all.start = sb_arg64(args, at + BIN_LOW);
        all.unit = (sb_arg64(args, at + BIN_HIGH) - all.start) / (double)args->columns;
        all.first = sb_splat64(0);
        all.last = sb_splat64((double)args->columns);
    }
    const sb_real64 span = (all.last - all.first) * all.unit;
    args->valid &= sb_narrow_mask(sb_at_most64(sb_splat64(DBL_MIN), span) &
                                  sb_at_most64(span, sb_splat64(DBL_MAX)));
    return all;
}

SB_INLINE sb_real64 symlog(sb_real64 y) {
    return sb_flip_sign64(sb_log1p64(sb_min64(sb_abs64(y), sb_splat64(DBL_MAX))), sb_as_word64(y));
}

SB_INLINE sb_real symexp(sb_real y) {
    return sb_flip_sign(sb_expm1(sb_abs(y)), sb_as_word(y));
}

/* In edge units. */
SB_INLINE sb_real64 position_among(const bins *all, sb_real64 value) {
    return ((all->symlog ? symlog(value) : value) - all->start) / all->unit;
}

/* Its derivative. */
SB_INLINE sb_real64 position_slope(const bins *all, sb_real64 value) {
    return 1 / (all->symlog ? all->unit * (sb_abs64(value) + 1) : all->unit);
}

/* 1 / (the mass in all bins), or NaN where sigma is so wide that it has underflowed. */
SB_INLINE sb_real normaliser_of(sb_real total) {
    return sb_select(total >= SB_SMALLEST_NORMAL, sb_const(1) / total, sb_nan());
}
