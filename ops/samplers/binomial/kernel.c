#include "../binomial_law.h"

#define SB_OP "binomial"
#define SB_OP_FLAGS (SB_OP_WIDE | SB_OP_BAD_RESULTS)
#define SB_OP_SHORTCUT
enum { N, P, PARAMS };
enum { INPUTS = 0, NORMALS = 0, WORDS = 2, RETRY_WORDS = 2 };

typedef struct {
    binomial_law law;
    sb_word largest;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *out) {
    const sb_word n = sb_arg_integer(args, N);
    out->law = binomial_of(n, sb_arg(args, P));
    out->largest = sb_splat_word(sb_largest_integer(args->type));
    return args->valid;
}

SB_INLINE sb_mask fits_shortcut(const setup *prepared) {
    return prepared->law.mean >= SMALLEST_HAT_MEAN;
}

SB_INLINE sb_mask try_shortcut(const setup *prepared, const sb_element *element, sb_real *result,
                               sb_mask *settled) {
    const hat_try made = squeeze_binomial_try(&prepared->law, element->word);
    const sb_word count = successes_of(&prepared->law, made.at.count);
    *result = count_result(count, count <= prepared->largest);
    *settled = fits_shortcut(prepared) & sb_not(made.close);
    return made.accepted;
}

SB_INLINE sb_mask try_first(const setup *prepared, const sb_element *element, sb_real *result) {
    sb_word count;
    const sb_mask accepted = try_binomial(&prepared->law, element->word, &count);
    *result = count_result(count, count <= prepared->largest);
    return accepted;
}

SB_INLINE sb_mask try_again(const setup *prepared, const sb_element *element, sb_real *result) {
    return try_first(prepared, element, result);
}

#include <samebits/drivers/rejection.h>
