/* The small chances in a gradient often turn subnormal once they are scaled. So a driver samples
 * its results, and while some are tiny it scales them with sb_careful_product. */
#pragma once

#include "lanes/products.h"

static inline void sb_scale_carefully(sb_scalar *values, int count, sb_scalar scale) {
    for (int at = 0; at < count; at += SB_LANES) {
        sb_store(values + at,
                 sb_canonical(sb_careful_product(sb_load(values + at), sb_splat(scale))));
    }
}

/* `care` counts the arrays that are still to be scaled carefully. Returns what it becomes after
 * these results. */
static inline int sb_sample_results(int care, const sb_scalar *results, int count) {
    enum { SAMPLE = 32, ARRAYS = 8 };
    sb_mask tiny = sb_splat_mask(false);
    for (int at = 0; SB_LANES > 1 && at < SAMPLE && at + SB_LANES <= count; at += SB_LANES) {
        tiny |= sb_is_tiny(sb_load(results + at));
    }
    return sb_any(tiny) ? ARRAYS : care - (care > 0);
}

/* Scales values in place, with a zero as +0, and returns the new `care`. */
static inline int sb_scale_slopes(int care, sb_scalar *values, int count, sb_scalar scale) {
    for (int at = 0; at < count; at += SB_LANES) {
        const sb_real slope = sb_load(values + at);
        const sb_real product = care ? sb_careful_product(slope, sb_splat(scale)) : slope * scale;
        sb_store(values + at, sb_canonical(sb_select(product == 0, sb_const(0), product)));
    }
    return sb_sample_results(care, values, count);
}
