/* The gradient where merge took the input `wrt`, else 0. */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "merge_backward"
enum { INPUTS = 1 };

typedef struct {
    sb_chance chance;
    sb_mask wants_b;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    law->chance = sb_chance_of(sb_arg64(args, P));
    law->wants_b = sb_splat_mask(sb_option(args, WRT));
    return args->valid;
}

SB_INLINE sb_real outcome(const setup *law, const sb_element *element, sb_mask took_b) {
    return sb_select(took_b ^ law->wants_b, sb_const(0), element->input[GRAD]);
}

#include "../../chance.h"
