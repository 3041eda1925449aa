/* e^(mean + std z) grows with std by itself times z. */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "lognormal_backward"
enum { INPUTS = 2, NORMALS = 1, WORDS = 0 };

typedef struct {
    sb_real unused;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *none) {
    none->unused = sb_const(0);
    return args->valid;
}

SB_INLINE sb_real compute(const setup *none, const sb_element *element) {
    (void)none;
    return element->input[GRAD] * element->input[X] * element->normal[0];
}

#include SB_DRIVER(map)
