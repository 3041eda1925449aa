/* The term driver: a loss for each element, weighted and reduced, and its gradient.
 *
 * A kernel includes kernel/term.h, defines SB_OP as its name and
 *
 *   sb_term term(sb_term_args *at);
 *
 * and then includes this. Arguments go by their roles in the descriptor: one or two inputs, at most
 * two further parameters or flags, the roles of a loss, and a choice that names the input whose
 * gradient is wanted. All but the maths is the driver's business: see term_job.h.
 *
 * With SB_HAS_BACKWARD defined as 1, the kernel also serves the op SB_OP "_backward". That op takes
 * batch_stats (see loss.h) in place of `reduction` and `grad`, and its one output is the gradient.
 */
#pragma once

#include "register_loss.h"

/* A kernel that reads second_setting sets this to 2. */
#ifndef SB_SETTINGS
#define SB_SETTINGS 1
#endif

/* A kernel sets this if its term depends on pred - target alone; see sb_has_wide_pred. */
#ifndef SB_OF_DIFFERENCE
#define SB_OF_DIFFERENCE 0
#endif
