/* The draw of id_draw.h for each id. */
#include "../id_draw.h"
#include "params.h"

#define SB_OP "id_uniform"
enum { INPUTS = 0, NORMALS = 0, WORDS = 0 };

typedef struct {
    sb_real u;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *drawn) {
    const sb_word64 seed = sb_arg_integer(args, SEED);
    const sb_word64 seed2 = sb_given(args, SEED2) ? sb_arg_integer(args, SEED2) : seed;
    const sb_real r = effective_r(seed, seed2, sb_arg(args, R));
    drawn->u = uniform_of_id(sb_arg_integer(args, IDS), seed, seed2, r);
    return args->valid;
}

SB_INLINE sb_real compute(const setup *drawn, const sb_element *element) {
    (void)element;
    return drawn->u;
}

#include SB_DRIVER(map)
