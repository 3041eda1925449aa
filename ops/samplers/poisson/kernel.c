#include "../poisson_law.h"

#define SB_OP "poisson"
#define SB_OP_FLAGS (SB_OP_WIDE | SB_OP_BAD_RESULTS)
#define SB_OP_SHORTCUTS
enum { RATE, PARAMS };
enum { INPUTS = 0, NORMALS = 0, WORDS = 1, RETRY_WORDS = 2 };

typedef struct {
    poisson_law law;
    sb_word largest;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *out) {
    out->law = poisson_of(sb_arg(args, RATE));
    out->largest = sb_splat_word(sb_largest_integer(args->type));
    return args->valid;
}

SB_INLINE sb_real result_of(const setup *prepared, sb_word count) {
    return count_result(count, count <= prepared->largest);
}

SB_INLINE sb_mask try_again(const setup *prepared, const sb_element *element, sb_real *result) {
    sb_word count;
    const sb_mask accepted = try_poisson(&prepared->law, element->word, &count);
    *result = result_of(prepared, count);
    return accepted;
}

SB_INLINE sb_mask takes_main_way(const setup *prepared) {
    return prepared->law.rate >= SMALLEST_HAT_MEAN;
}

SB_INLINE sb_mask try_main_way(const setup *prepared, const sb_element *element, sb_real *result,
                               sb_mask *settled) {
    sb_word count;
    const sb_mask accepted = foresee_poisson_hat(&prepared->law, element->word[0], &count, settled);
    *settled &= takes_main_way(prepared);
    *result = result_of(prepared, count);
    return accepted;
}

SB_INLINE sb_mask try_other_way(const setup *prepared, const sb_element *element, sb_real *result,
                                sb_mask *settled) {
    sb_word count;
    *settled = prepared->law.rate < SMALLEST_HAT_MEAN;
    const sb_mask accepted = invert_poisson(&prepared->law, *settled, element->word[0], &count);
    *result = result_of(prepared, count);
    return accepted;
}

#include <samebits/drivers/rejection.h>
