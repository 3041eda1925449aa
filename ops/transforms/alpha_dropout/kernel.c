/* Klambauer et al. (2017): a (y + alpha p), where y is -alpha with probability p and else x, and
 * a = 1 / sqrt((1 + alpha^2 p) (1 - p)). */
#include "../selu.h"
#include "params.h"

#define SB_OP "alpha_dropout"
enum { INPUTS = 1 };

typedef struct {
    sb_chance chance;
    sb_real factor, shift, dropped;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const sb_real64 p = sb_arg64(args, P);
    const sb_real64 factor = variance_factor(p);
    law->chance = sb_chance_of(p);
    law->factor = sb_narrow(factor);
    law->shift = sb_narrow(ALPHA * factor * p);
    law->dropped = sb_narrow(ALPHA * factor * (p - 1.0));
    return args->valid;
}

SB_INLINE sb_real outcome(const setup *law, const sb_element *element, sb_mask dropped) {
    return sb_select(dropped, law->dropped, sb_fma(element->input[X], law->factor, law->shift));
}

#include "../../chance.h"
