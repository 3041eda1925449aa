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
    const sb_real result = element->input[GRAD] * (odds * larger * larger);
    /* Only s can be bad. A GPU gives every NaN that it makes the bad value's bits, and a CPU does
     * not, so a NaN from the gradient gets other bits here. */
    const sb_real other_nan = sb_as_real(sb_as_word(sb_nan()) - 1);
    return sb_select(s >= 0, sb_select(sb_is_nan(result), other_nan, result), sb_nan());
}

#include SB_DRIVER(map)
