#include "../binomial_law.h"

#define SB_OP "binomial"
#define SB_OP_FLAGS (SB_OP_WIDE | SB_OP_BAD_RESULTS)
#define SB_OP_SHORTCUTS
enum { N, P, PARAMS };
enum { INPUTS = 0, NORMALS = 0, WORDS = 1, RETRY_WORDS = 2 };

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

SB_INLINE sb_real result_of(const setup *prepared, sb_word count) {
    return count_result(count, count <= prepared->largest);
}

SB_INLINE sb_mask try_again(const setup *prepared, const sb_element *element, sb_real *result) {
    sb_word count;
    const sb_mask accepted = try_binomial(&prepared->law, element->word, &count);
    *result = result_of(prepared, count);
    return accepted;
}

SB_INLINE sb_mask takes_main_way(const setup *prepared) {
    return prepared->law.mean >= SMALLEST_HAT_MEAN;
}

SB_INLINE sb_mask try_main_way(const setup *prepared, const sb_element *element, sb_real *result,
                               sb_mask *settled) {
    sb_word count;
    const sb_mask accepted =
        foresee_binomial_hat(&prepared->law, element->word[0], &count, settled);
    *settled &= takes_main_way(prepared);
    *result = result_of(prepared, successes_of(&prepared->law, count));
    return accepted;
}

SB_INLINE sb_mask try_other_way(const setup *prepared, const sb_element *element, sb_real *result,
                                sb_mask *settled) {
    sb_word count;
    *settled = prepared->law.mean < SMALLEST_HAT_MEAN;
    const sb_mask accepted = invert_binomial(&prepared->law, *settled, element->word[0], &count);
    *result = result_of(prepared, successes_of(&prepared->law, count));
    return accepted;
}

#include <samebits/drivers/rejection.h>
