/* Twice a gamma variate of alpha = df / 2. */
#include "kernel/kernel.h"

#include "../standard_gamma.h"
#include "params.h"

#define SB_OP "chisquare"
enum { INPUTS = 0, NORMALS = 1, WORDS = 1 };

typedef struct {
    gamma_law gamma;
    sb_range range;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    law->gamma = gamma_law_of(alpha_of_degrees(sb_arg(args, DF)));
    law->range = sb_positive_range(args->type);
    return args->valid;
}

SB_INLINE sb_mask try_first(const setup *law, const sb_element *element, sb_real *result) {
    gamma_draw draw;
    const sb_mask accepted = try_gamma(&law->gamma, element->normal[0], element->word[0], &draw);
    *result = sb_clamp(scaled_gamma(draw, sb_const(2)), law->range);
    return accepted;
}

#include "../redraw.h"
