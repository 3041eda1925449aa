/* Srivastava et al. (2014). */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "dropout"
enum { INPUTS = 1 };

typedef struct {
    sb_chance chance;
    sb_real factor;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const sb_real64 p = sb_arg64(args, P);
    law->chance = sb_chance_of(p);
    law->factor = sb_option(args, SCALE) ? sb_narrow(1.0 / (1.0 - p)) : sb_const(1);
    return args->valid;
}

SB_INLINE sb_real outcome(const setup *law, const sb_element *element, sb_mask dropped) {
    return sb_select(dropped, sb_const(0), element->input[X] * law->factor);
}

#include "../../chance.h"
