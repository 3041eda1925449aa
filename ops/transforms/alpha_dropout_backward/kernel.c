/* The linear part of alpha_dropout. */
#include "../selu.h"
#include "params.h"

#define SB_OP "alpha_dropout_backward"
enum { INPUTS = 1 };

typedef struct {
    sb_chance chance;
    sb_real factor;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const sb_real64 p = sb_arg64(args, P);
    law->chance = sb_chance_of(p);
    law->factor = sb_narrow(variance_factor(p));
    return args->valid;
}

SB_INLINE sb_real outcome(const setup *law, const sb_element *element, sb_mask dropped) {
    return sb_select(dropped, sb_const(0), element->input[GRAD] * law->factor);
}

#include "../../chance.h"
