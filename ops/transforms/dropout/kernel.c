/* Srivastava et al. (2014). One element in 2^32 needs a retry, to honour p's bits below those. */
#include <samebits/kernel.h>

#define SB_OP "dropout"
enum { X, P, SCALE, PARAMS };
enum { INPUTS = 1, NORMALS = 0, WORDS = 1, RETRY_WORDS = 1 };

typedef struct {
    sb_chance drop;
    sb_real factor;
} setup;

SB_INLINE sb_mask prepare(sb_args *args, setup *law) {
    const sb_real64 p = sb_arg64(args, P);
    law->drop = sb_chance_of(p);
    law->factor = sb_option(args, SCALE) ? sb_narrow(1.0 / (1.0 - p)) : sb_const(1);
    return args->valid;
}

SB_INLINE sb_real thinned(const setup *law, const sb_element *element, sb_mask dropped) {
    return sb_select(dropped, sb_const(0), element->input[X] * law->factor);
}

SB_INLINE sb_mask try_first(const setup *law, const sb_element *element, sb_real *result) {
    sb_mask dropped;
    const sb_mask settled = sb_try_chance(law->drop, element->word[0], &dropped);
    *result = thinned(law, element, dropped);
    return settled;
}

SB_INLINE sb_mask try_again(const setup *law, const sb_element *element, sb_real *result) {
    *result = thinned(law, element, sb_break_tie(law->drop, element->word[0]));
    return sb_splat_mask(true);
}

#include <samebits/drivers/rejection.h>
