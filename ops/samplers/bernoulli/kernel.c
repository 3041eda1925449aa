/* 1 where u < p. */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "bernoulli"
enum { INPUTS = 0 };

typedef struct {
    sb_chance chance;
    sb_real one; /* of the call's type */
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const bool is_float = SB_TYPE_BIT(args->type) & SB_FLOAT_TYPES;
    law->chance = sb_chance_of(sb_arg64(args, P));
    law->one = is_float ? sb_const(1) : sb_integer_result(sb_splat_word(1));
    return args->valid;
}

SB_INLINE sb_real outcome(const setup *law, const sb_element *element, sb_mask success) {
    (void)element;
    return sb_select(success, law->one, sb_const(0));
}

#include "../../chance.h"
