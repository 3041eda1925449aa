/* Least squares with a ridge penalty, by batch gradient descent. */
#include "../descent.h"
#include "params.h"

#define SB_OP "linear_fit"

enum { DESCENDS = 1 };

SB_INLINE sb_mask prepare(sb_args *args, setup *rule) {
    rule->steps = sb_option(args, STEPS);
    rule->rate = sb_arg(args, LR);
    rule->l2 = sb_arg(args, L2);
    rule->tolerance = sb_arg(args, TOL);
    return args->valid;
}

SB_INLINE sb_real result_of(sb_real theta, sb_real gradient) {
    (void)gradient;
    return theta;
}

#include "../schedule.h"
