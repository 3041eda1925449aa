/* b where u < p, else a. */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "merge"
enum { INPUTS = 2 };

typedef struct {
    sb_chance chance;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    law->chance = sb_chance_of(sb_arg64(args, P));
    return args->valid;
}

SB_INLINE sb_real outcome(const setup *law, const sb_element *element, sb_mask replaced) {
    (void)law;
    return sb_select(replaced, element->input[B], element->input[A]);
}

#include "../../chance.h"
