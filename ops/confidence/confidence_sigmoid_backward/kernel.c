/* With odds = e^-|logit|, the sigmoid's slope is odds / (1 + odds)^2. Unlike y (1 - y), this loses
 * nothing where the sigmoid is near 1. */
#include "../../logistic.h"
#include "params.h"

#define SB_OP "confidence_sigmoid_backward"
#define SB_OP_FLAGS SB_OP_BAD_RESULTS
enum { INPUTS = 2, NORMALS = 0, WORDS = 0 };

typedef struct {
    sb_real scale, bias;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *line) {
    line->scale = sb_arg(args, SCALE);
    line->bias = sb_arg(args, BIAS);
    return args->valid;
}

SB_INLINE sb_real compute(const setup *line, const sb_element *element) {
    const sb_real s = element->input[S];
    /* A scale of 0 must not meet an infinite s. */
    const sb_real logit = sb_fma(line->scale, sb_min(s, sb_splat(SB_LARGEST)), line->bias);
    const sb_real odds = sb_decay(sb_abs(logit)), larger = larger_chance(odds);
    return sb_select(s >= 0, element->input[GRAD] * (odds * larger * larger), sb_nan());
}

#include SB_DRIVER(map)
