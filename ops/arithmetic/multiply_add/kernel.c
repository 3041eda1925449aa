/* a c / divisor is rounded step by step. Its product with b is fused with the addition. */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "multiply_add"
enum { INPUTS = 1, NORMALS = 0, WORDS = 0 };

typedef struct {
    sb_real b, c, divisor, addend;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *terms) {
    terms->b = sb_arg(args, B);
    terms->c = sb_arg(args, C);
    terms->divisor = sb_arg(args, DIVISOR);
    /* Adding -0 changes nothing, not even the sign of a zero. */
    terms->addend = sb_given(args, ADDEND) ? sb_arg(args, ADDEND) : sb_const(-0.0);
    return args->valid;
}

SB_INLINE sb_real compute(const setup *terms, const sb_element *element) {
    sb_real scaled = element->input[A] * terms->c;
    if (sb_any(terms->divisor != 1)) {
        scaled /= terms->divisor;
    }
    return sb_fma(scaled, terms->b, terms->addend);
}

#include SB_DRIVER(map)
