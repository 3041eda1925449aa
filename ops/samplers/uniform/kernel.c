/* low + u (high - low) in one rounding, with u on a grid of 2^24 or 2^53 points in [0, 1). */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "uniform"
enum { INPUTS = 0, NORMALS = 0, WORDS = 1 };

typedef struct {
    sb_real low, width, grid_step;
    sb_range range;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const sb_real low = sb_arg(args, LOW), high = sb_arg(args, HIGH);
    /* Where the width overflows, half of it goes with a grid that is twice as wide. */
    const sb_mask fits = sb_is_finite(high - low);
    law->low = low;
    law->width = sb_select(fits, high - low, high * sb_const(0.5) - low * sb_const(0.5));
    law->grid_step = sb_select(fits, sb_splat(SB_GRID_STEP), sb_splat(2 * SB_GRID_STEP));
    law->range = sb_half_open_range(args->type, low, high);
    /* SIMD has a fast path where the step is exact, and the first and last points need no clamp. */
    if (SB_LANES > 1) {
        const sb_real step = law->width * law->grid_step;
        const sb_real last = sb_fma(sb_grid_point(~sb_splat_word(0)), step, low);
        args->fast_path = (step > SB_SMALLEST_NORMAL) & (low >= law->range.low) &
                          (last <= law->range.high) & (law->range.high != 0);
    }
    return sb_holds_a_value(law->range);
}

SB_INLINE sb_real compute(const setup *law, const sb_element *element) {
    if (SB_LANES > 1 && element->fast_path) {
        return sb_fma(sb_grid_point(element->word[0]), law->width * law->grid_step, law->low);
    }
    const sb_real u = sb_grid_point(element->word[0]) * law->grid_step;
    return sb_clamp(sb_fma(u, law->width, law->low), law->range);
}

#include SB_DRIVER(map)
