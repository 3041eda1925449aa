/* With e^-s = 2^n (1 + growth), the result is (1 - 2^n) - 2^n growth: for tiny s, just -growth. */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "confidence_exp"
#define SB_OP_FLAGS SB_OP_BAD_RESULTS
enum { INPUTS = 1, NORMALS = 0, WORDS = 0 };

typedef struct {
    sb_real unused;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *none) {
    none->unused = sb_const(0);
    return args->valid;
}

SB_INLINE sb_real compute(const setup *none, const sb_element *element) {
    (void)none;
    const sb_real s = element->input[S];
    const sb_exp_parts parts = sb_split_exp(-s);
    const sb_real power = sb_power_of_two(parts.n);
    const sb_real result = sb_fma(-(parts.slope * parts.rest), power, 1 - power);
    return sb_select(s >= 0, sb_select(s > SB_DECAY_LIMIT, sb_const(1), result), sb_nan());
}

#include SB_DRIVER(map)
