/* x^T (x theta - y) / N: what a descent of no steps finds at its start. */
#include "../descent.h"
#include "params.h"

#define SB_OP "linear_gradient"

enum { DESCENDS = 0 };

SB_INLINE sb_mask prepare(sb_args *args, setup *rule) {
    rule->steps = 0;
    rule->rate = rule->l2 = rule->tolerance = sb_const(0);
    return args->valid;
}

SB_INLINE sb_real result_of(sb_real theta, sb_real gradient) {
    (void)theta;
    return gradient;
}

#include "../schedule.h"
