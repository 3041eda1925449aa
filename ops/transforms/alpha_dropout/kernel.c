/* Klambauer et al. (2017): a (y + alpha p), where y is -alpha with probability p and else x, and
 * a = 1 / sqrt((1 + alpha^2 p) (1 - p)). */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "alpha_dropout"
enum { INPUTS = 1 };

/* SELU tends to minus this. */
#define ALPHA 1.7580993408473766

typedef struct {
    sb_chance chance;
    sb_real factor, shift, dropped;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const sb_real64 p = sb_arg64(args, P);
    /* The bound acts at p = 1 alone, where a finite factor makes every result 0. */
    const sb_real64 kept = sb_max64(1.0 - p, sb_splat64(0x1p-53));
    const sb_real64 factor = 1.0 / sb_sqrt64((1.0 + ALPHA * ALPHA * p) * kept);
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
