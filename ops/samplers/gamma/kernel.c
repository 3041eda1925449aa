/* A standard gamma variate times the scale, or the logarithm of that. */
#include "kernel/kernel.h"

#include "../standard_gamma.h"
#include "params.h"

#define SB_OP "gamma"
enum { INPUTS = 0, NORMALS = 1, WORDS = 1 };

typedef struct {
    gamma_law gamma;
    sb_real scale;
    sb_range range;
    bool log;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    law->gamma = gamma_law_of(sb_arg(args, ALPHA));
    law->scale = sb_arg(args, SCALE);
    law->log = sb_option(args, LOG);
    law->range = law->log ? sb_finite_range(args->type) : sb_positive_range(args->type);
    return args->valid;
}

SB_INLINE sb_mask try_first(const setup *law, const sb_element *element, sb_real *result) {
    gamma_draw draw;
    const sb_mask accepted = try_gamma(&law->gamma, element->normal[0], element->word[0], &draw);
    const sb_real x =
        law->log ? log_scaled_gamma(draw, law->scale) : scaled_gamma(draw, law->scale);
    *result = sb_clamp(x, law->range);
    return accepted;
}

#include "../redraw.h"
