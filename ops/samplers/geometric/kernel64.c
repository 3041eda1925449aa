/* The failures are an exponential of rate -ln(1 - p), rounded down. For a tiny p one float64 has
 * too few digits for that, so the first try declines, and the second draws each half of the count
 * from a word of its own. They are independent, because the law has no memory. */
#include "../counts.h"
#include "params.h"

#define SB_OP "geometric"
#define SB_OP_FLAGS (SB_OP_WIDE | SB_OP_BAD_RESULTS)
enum { INPUTS = 0, NORMALS = 0, WORDS = 1, RETRY_WORDS = 2 };

#define HALF_RANGE 0x1p32

typedef struct {
    sb_real scale; /* 1 / rate; it may be infinite */
    sb_word largest;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const sb_real p = sb_arg(args, P);
    law->scale = sb_select(p < 1, -1 / sb_log1p(-p), sb_const(0));
    law->largest = sb_splat_word(sb_largest_integer(args->type));
    return args->valid;
}

SB_INLINE sb_mask try_first(const setup *law, const sb_element *element, sb_real *result) {
    const sb_word failures = word_of_small(sb_floor(sb_exponential(element->word[0]) * law->scale));
    *result = count_result(failures + 1, failures < law->largest);
    return law->scale <= HALF_RANGE;
}

SB_INLINE sb_mask try_again(const setup *law, const sb_element *element, sb_real *result) {
    const sb_real high = sb_floor(sb_exponential(element->word[0]) * (law->scale / HALF_RANGE));
    /* The low half inverts the same exponential, cut off at its range. */
    const sb_real share = sb_uniform(element->word[1]) * sb_expm1(-HALF_RANGE / law->scale);
    const sb_real low = sb_min(sb_floor(-sb_log1p(share) * law->scale), sb_const(HALF_RANGE - 1));
    const sb_word failures = (word_of_small(high) << 32) + word_of_small(low);
    *result = count_result(failures + 1, (high < HALF_RANGE) & (failures < law->largest));
    return sb_splat_mask(true);
}

#include SB_DRIVER(rejection)
