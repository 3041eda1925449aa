/* z sqrt(alpha / G), for a normal z and a gamma variate G of alpha = df / 2. */
#include "kernel/kernel.h"

#include "../standard_gamma.h"
#include "params.h"

#define SB_OP "student_t"
enum { INPUTS = 0, NORMALS = 2, WORDS = 1 };

typedef struct {
    gamma_law gamma;
    sb_real alpha, largest;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    law->alpha = alpha_of_degrees(sb_arg(args, DF));
    law->gamma = gamma_law_of(law->alpha);
    law->largest = sb_splat(sb_largest_of(args->type));
    return args->valid;
}

SB_INLINE sb_mask try_first(const setup *law, const sb_element *element, sb_real *result) {
    gamma_draw draw;
    const sb_mask accepted = try_gamma(&law->gamma, element->normal[0], element->word[0], &draw);
    const sb_real z = element->normal[1];
    /* The fade goes in by halves, since the other factors can undo its overflow. If one of those
     * has rounded to 0 and the fade is infinite, sb_min turns the NaN into the largest value. */
    const sb_real half = exp_of_fade(draw, 0.25);
    const sb_real size = sb_abs(z) * sb_sqrt(law->alpha / draw.body) * half * half;
    *result = sb_flip_sign(sb_min(size, law->largest), sb_as_word(z));
    return accepted;
}

#include "../redraw.h"
