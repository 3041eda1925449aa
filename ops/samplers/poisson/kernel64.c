#include "../poisson_law.h"
#include "params.h"

#define SB_OP "poisson"
#define SB_OP_FLAGS (SB_OP_WIDE | SB_OP_BAD_RESULTS)

typedef poisson_law drawn_law;
#define TRY_COUNT try_poisson
#define FORESEE_HAT foresee_poisson_hat
#define INVERT_COUNT invert_poisson

SB_INLINE drawn_law law_from(sb_args *args) {
    return poisson_of(sb_arg(args, RATE));
}

SB_INLINE sb_real mean_of(const drawn_law *law) {
    return law->rate;
}

SB_INLINE sb_word count_from(const drawn_law *law, sb_word drawn) {
    (void)law;
    return drawn;
}

#include "../count_tries.h"
