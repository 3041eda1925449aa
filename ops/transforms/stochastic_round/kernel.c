/* |x| goes up to the type's next value where u is below the fraction of the way that it has come.
 *
 * That fraction is mostly x's low bits, and adding 1 - u to them carries when it should. Among
 * float16's subnormals it can be as fine as 2^-125, so it is compared with u a digit at a time. */
#include "kernel/kernel.h"
#include "params.h"

#define SB_OP "stochastic_round"
enum { INPUTS = 1, NORMALS = 0, WORDS = 1, RETRY_WORDS = 4 };
enum { DIGIT_BITS = 31 };

/* The gap between float16's subnormals. */
#define STEP 0x1p-24

typedef struct {
    sb_word low_bits;     /* how many of them the type lacks */
    sb_real digits_below; /* 0 for bfloat16, whose subnormals are float32's */
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const bool half = args->type == SB_FLOAT16;
    law->low_bits = sb_splat_word(SB_FRACTION_BITS - (half ? 10 : 7));
    law->digits_below = sb_const(half ? 0x1p-14 : 0);
    return args->valid;
}

SB_INLINE sb_real by_carry(const setup *law, sb_real x, sb_word word) {
    const sb_word sum = sb_as_word(x) + (~word >> (SB_WIDTH - law->low_bits));
    return sb_select(sb_is_nan(x), x, sb_as_real(sum >> law->low_bits << law->low_bits));
}

/* Takes the leading digit off a fraction in [0, 1). */
SB_INLINE sb_word next_digit(sb_real *fraction) {
    const sb_real shifted = *fraction * sb_const(1U << DIGIT_BITS), digit = sb_floor(shifted);
    *fraction = shifted - digit;
    return (sb_word)SB_CONVERT(digit, sb_int);
}

/* Writes the `tiny` lanes. The words are u's digits, after a first one that tied if this is a
 * retry. Returns the lanes where they all tie. */
SB_INLINE sb_mask by_digits(const sb_element *element, sb_mask tiny, bool retry, sb_real *result) {
    const sb_real x = element->input[X];
    const sb_real steps = sb_select(tiny, sb_abs(x), sb_const(0)) * sb_const(1 / STEP);
    const sb_real whole = sb_floor(steps);
    sb_real fraction = steps - whole;
    sb_mask up = sb_splat_mask(false), tied = tiny;
    const int count = retry ? (int)RETRY_WORDS : (int)WORDS;
    if (retry) {
        next_digit(&fraction);
    }
    SB_UNROLL
    for (int i = 0; i < count; i++) {
        const sb_word own = next_digit(&fraction);
        const sb_word drawn = element->word[i] >> (SB_WIDTH - DIGIT_BITS);
        up |= tied & (drawn < own);
        tied &= drawn == own;
    }
    const sb_real magnitude = sb_select(up, whole + 1, whole) * sb_const(STEP);
    *result = sb_select(tiny, sb_flip_sign(magnitude, sb_as_word(x)), *result);
    return tied;
}

SB_INLINE sb_mask try_first(const setup *law, const sb_element *element, sb_real *result) {
    const sb_mask tiny = sb_abs(element->input[X]) < law->digits_below;
    *result = by_carry(law, element->input[X], element->word[0]);
    return sb_not(sb_any(tiny) ? by_digits(element, tiny, false, result) : tiny);
}

/* Five digits hold any fraction, so after another tie u is not below it. */
SB_INLINE sb_mask try_again(const setup *law, const sb_element *element, sb_real *result) {
    *result = element->input[X];
    by_digits(element, sb_abs(*result) < law->digits_below, true, result);
    return sb_splat_mask(true);
}

#include SB_DRIVER(rejection)
