/* The slope itself; shape_slope.h has the method. */
#include "../shape_slope.h"
#include "params.h"

#define SB_OP "shape_slope"
#define SB_OP_IS_COSTLY
enum { INPUTS = 1, NORMALS = 0, WORDS = 0 };

typedef struct {
    shape_pair shapes;
    sb_range range;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const bool is_beta = sb_given(args, BETA);
    const sb_real64 alpha = sb_widen(sb_arg(args, ALPHA));
    const sb_real64 beta = is_beta ? sb_widen(sb_arg(args, BETA)) : alpha;
    law->shapes = prepare_shapes(alpha, beta, is_beta, sb_option(args, WRT));
    law->range = sb_finite_range(args->type);
    return args->valid;
}

SB_INLINE sb_real compute(const setup *law, const sb_element *element) {
    const sb_real x = element->input[X];
    const sb_real slope = sb_narrow(slope_at(&law->shapes, sb_widen(x)));
    return sb_select(sb_is_nan(x), x, sb_clamp(slope + 0, law->range));
}

#include SB_DRIVER(map)
