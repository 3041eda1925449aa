/* Keeping a sample inside its range once it is rounded to the output's type.
 *
 * The bounds are moved inwards to values of that type. Rounding is monotonic, so clamping to them
 * and then rounding equals rounding and then clamping. */
#pragma once

#include <samebits/op.h>

#include "arithmetic.h"

/* Closed and finite; empty where low > high. */
typedef struct {
    sb_real low, high;
} sb_range;

SB_INLINE sb_scalar sb_largest_of(sb_type type) {
    const double own = (double)SB_LARGEST;
    return (sb_scalar)(type == SB_FLOAT16 ? 0x1.ffcp15 : type == SB_BFLOAT16 ? 0x1.fep127 : own);
}

SB_INLINE sb_scalar sb_smallest_of(sb_type type) {
    const double own = SB_BY_WIDTH(0x1p-149, 0x1p-1074);
    return (sb_scalar)(type == SB_FLOAT16 ? 0x1p-24 : type == SB_BFLOAT16 ? 0x1p-133 : own);
}

/* The largest finite value of `type` that is at most x, with a zero as -0. Below all such values
 * the result is too. */
SB_INLINE sb_real sb_floor_to(sb_type type, sb_real x) {
    x = sb_min(x, sb_splat(sb_largest_of(type)));
    if (type == SB_FLOAT16 || type == SB_BFLOAT16) {
        const sb_real binade = sb_as_real(sb_as_word(x) & sb_as_word(sb_splat(SB_INFINITY)));
        const sb_real spacing = binade * sb_const(type == SB_FLOAT16 ? 0x1p-10 : 0x1p-7);
        const sb_real step = sb_max(spacing, sb_splat(sb_smallest_of(type)));
        x = sb_select(sb_is_finite(x), sb_floor(x / step) * step, x);
    }
    return sb_select(x == 0, sb_const(-0.0), x);
}

SB_INLINE sb_range sb_closed_range(sb_type type, sb_real low, sb_real high) {
    const sb_range range = {-sb_floor_to(type, -low), sb_floor_to(type, high)};
    return range;
}

/* [low, high), for a finite `high`. */
SB_INLINE sb_range sb_half_open_range(sb_type type, sb_real low, sb_real high) {
    const sb_real toward_zero = sb_as_real(sb_as_word(high) - 1);
    const sb_real more_negative = sb_as_real((sb_as_word(high) | SB_SIGN_BIT) + 1);
    return sb_closed_range(type, low, sb_select(high > 0, toward_zero, more_negative));
}

SB_INLINE sb_range sb_finite_range(sb_type type) {
    const sb_range range = {sb_splat(-sb_largest_of(type)), sb_splat(sb_largest_of(type))};
    return range;
}

SB_INLINE sb_range sb_positive_range(sb_type type) {
    const sb_range range = {sb_splat(sb_smallest_of(type)), sb_splat(sb_largest_of(type))};
    return range;
}

SB_INLINE sb_mask sb_holds_a_value(sb_range range) {
    return range.low <= range.high;
}

SB_INLINE sb_real sb_clamp(sb_real x, sb_range range) {
    return sb_min(sb_max(x, range.low), range.high);
}
