/* With odds = e^-|logit|, which cannot overflow: 1 / (1 + odds) above 0, and odds times
 * that below. */
#include "../../logistic.h"
#include "params.h"

#define SB_OP "confidence_sigmoid"
#define SB_OP_FLAGS SB_OP_BAD_RESULTS
#define SB_OP_IN_HALVES
enum { INPUTS = 1, NORMALS = 0, WORDS = 0 };

typedef struct {
    sb_real scale, bias;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *line) {
    line->scale = sb_arg(args, SCALE);
    line->bias = sb_arg(args, BIAS);
    return args->valid;
}

/* The odds, with the opposite of the logit's sign. */
SB_INLINE sb_real first_half(const setup *line, const sb_element *element) {
    /* A scale of 0 must not meet an infinite s. */
    const sb_real s = sb_min(element->input[S], sb_splat(SB_LARGEST));
    const sb_word logit = sb_as_word(sb_fma(line->scale, s, line->bias));
    const sb_real exponent = sb_as_real(logit | SB_SIGN_BIT);
    const sb_real odds =
        sb_select(exponent >= -SB_DECAY_LIMIT, sb_exp_in_range(exponent), sb_const(0));
    return sb_flip_sign(odds, ~logit);
}

SB_INLINE sb_real second_half(const setup *line, const sb_element *element, sb_real odds) {
    (void)line;
    /* As words, the odds of a negative logit are at most 1, and the others are more. */
    const sb_real factor = sb_select(sb_as_word(odds) < sb_as_word(sb_const(1)), odds, sb_const(1));
    return sb_select(element->input[S] >= 0, factor * larger_chance(sb_abs(odds)), sb_nan());
}

SB_INLINE sb_real compute(const setup *line, const sb_element *element) {
    return second_half(line, element, first_half(line, element));
}

#include SB_DRIVER(map)
