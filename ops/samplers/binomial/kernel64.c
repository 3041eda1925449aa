#include "../binomial_law.h"
#include "params.h"

#define SB_OP "binomial"
#define SB_OP_FLAGS (SB_OP_WIDE | SB_OP_BAD_RESULTS)

typedef binomial_law drawn_law;
#define TRY_COUNT try_binomial
#define FORESEE_HAT foresee_binomial_hat
#define INVERT_COUNT invert_binomial

SB_INLINE drawn_law law_from(sb_args *args) {
    const sb_word n = sb_arg_integer(args, N);
    return binomial_of(n, sb_arg(args, P));
}

SB_INLINE sb_real mean_of(const drawn_law *law) {
    return law->mean;
}

SB_INLINE sb_word count_from(const drawn_law *law, sb_word drawn) {
    return successes_of(law, drawn);
}

#include "../count_tries.h"
