/* The term driver: a loss for each element, weighted and reduced, and its gradient.
 *
 * A kernel includes kernel/term.h, defines SB_OP as its name and
 *
 *   sb_term term(sb_term_args *at);
 *
 * and then includes this. Arguments go by their roles in the descriptor: one or two inputs, at most
 * one further parameter or flag, the roles of a loss, and a choice that names the input whose
 * gradient is wanted. All but the maths is the driver's business: see term_job.h. */
#pragma once

#include "register.h"
