/* Lemire (2019), "Fast random integer generation in an interval": the high half of a word times the
 * width. The 2^64 mod width words that would favour some values are drawn again. */
#include "../counts.h"
#include "params.h"

#define SB_OP "randint"
#define SB_OP_FLAGS SB_OP_WIDE
enum { INPUTS = 0, NORMALS = 0, WORDS = 1, RETRY_WORDS = 1 };

typedef struct {
    sb_word low, width;
} setup;

SB_INLINE sb_mask is_negative(const sb_args *args, int param, sb_word value) {
    return ((sb_int)value < 0) & sb_splat_mask(!sb_arg_is_unsigned(args, param));
}

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const sb_word low = sb_arg_integer(args, LOW), high = sb_arg_integer(args, HIGH);
    const sb_mask low_negative = is_negative(args, LOW, low);
    const sb_mask high_negative = is_negative(args, HIGH, high);
    /* Words of one sign are in the order of their values. */
    const sb_mask ordered =
        (low_negative & sb_not(high_negative)) | ((low_negative == high_negative) & (low < high));
    const uint64_t largest = sb_largest_integer(args->type);
    const sb_mask low_fits = sb_not(low_negative) |
                             (sb_splat_mask(sb_is_signed_integer(args->type)) & (~low <= largest));
    const sb_mask high_fits = high_negative | (high == 0) | (high - 1 <= largest);
    /* The whole of int64 has a width of 2^64, which is 0 here. */
    law->low = low;
    law->width = high - low;
    return ordered & low_fits & high_fits;
}

SB_INLINE sb_word high_product(sb_word x, sb_word y) {
    const sb_word x_low = x & UINT32_MAX, x_high = x >> 32;
    const sb_word y_low = y & UINT32_MAX, y_high = y >> 32;
    const sb_word middle = x_high * y_low + (x_low * y_low >> 32);
    return x_high * y_high + (middle >> 32) + ((x_low * y_high + (middle & UINT32_MAX)) >> 32);
}

SB_INLINE sb_mask try_first(const setup *law, const sb_element *element, sb_real *result) {
    const sb_word word = element->word[0], narrow = law->width & UINT32_MAX;
    /* Most widths have 32 bits. These are then the product's top 64, which nearly always show that
     * its low half is no less than the width. */
    const sb_word top = (word >> 32) * narrow + ((word & UINT32_MAX) * narrow >> 32);
    if (!sb_any((law->width != narrow) | ((top & UINT32_MAX) == 0))) {
        *result = sb_integer_result(law->low + (top >> 32));
        return sb_splat_mask(true);
    }
    const sb_word fraction = word * law->width;
    const sb_mask doubtful = fraction < law->width;
    *result = sb_integer_result(law->low +
                                select_word(law->width == 0, word, high_product(word, law->width)));
    if (!sb_any(doubtful)) {
        return sb_splat_mask(true);
    }
    const sb_word divisor = select_word(doubtful, law->width, sb_splat_word(1));
    return fraction >= -divisor % divisor;
}

SB_INLINE sb_mask try_again(const setup *law, const sb_element *element, sb_real *result) {
    return try_first(law, element, result);
}

#include SB_DRIVER(rejection)
