#include "../gamma_params.h"
#include "params.h"

/* df / (df + t^2) is a beta variate of df / 2 and 1/2. */
SB_DEFINE_OP(.name = "student_t", .version = 1,
             .summary = "Draws from Student's t distribution, always finite.", SB_FLOAT_SAMPLER,
             .params =
                 SB_PARAMS([DF] = GAMMA_DEGREES(
                               "t = self(); logit = log(df) - 2 * log(abs(t)); "
                               "(1 / df - shape_slope(logit, df / 2, 0.5) / 2) * t / 2 * grad")));
