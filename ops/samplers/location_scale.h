/* The rest of a kernel that draws loc + scale z, in one rounding and always finite.
 *
 * Before including this, a kernel defines SB_OP, and:
 *
 *   enum { NORMALS = ..., WORDS = ... };
 *   sb_real standard(const sb_element *);   z
 *   REACH                                   a bound on |z| */
#pragma once

#include "location_scale_order.h"

enum { INPUTS = 0 };

typedef struct {
    sb_real loc, scale;
    sb_range range;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    law->loc = sb_arg(args, LOC);
    law->scale = sb_arg(args, SCALE);
    law->range = sb_finite_range(args->type);
    args->fast_path = sb_abs(law->loc) + law->scale * REACH < law->range.high;
    return args->valid;
}

SB_INLINE sb_real compute(const setup *law, const sb_element *element) {
    const sb_real x = sb_fma(standard(element), law->scale, law->loc);
    return element->fast_path ? x : sb_clamp(x, law->range);
}

#include SB_DRIVER(map)
