/* a e^(rate x). */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "multiply_exp"
enum { INPUTS = 2, NORMALS = 0, WORDS = 0 };

typedef struct {
    sb_real rate;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *growth) {
    growth->rate = sb_arg(args, RATE);
    return args->valid;
}

SB_INLINE sb_real compute(const setup *growth, const sb_element *element) {
    const sb_real x = element->input[X];
    const sb_real power = sb_select(growth->rate == 0, sb_const(0), growth->rate * x);
    return sb_select(sb_is_nan(power), power, element->input[A] * sb_exp(power));
}

#include SB_DRIVER(map)
