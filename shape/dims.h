/* Matches the tensors' core axes with the names in the descriptor, which gives a call its core
 * dimensions. */
#pragma once

#include "signature.h"

sb_code sb_match_arguments(sb_signature *signature);
/* How many core axes the first output has. Call this after the arguments have been matched. */
int sb_result_core_rank(const sb_signature *signature);
/* In a joint op, such as dirichlet, the last axis of the slice gives the core dimension. */
sb_code sb_match_part(const sb_call *call, sb_signature *signature);
/* Sets an output's core axes. On entry, its `first` must be its number of batch axes. If the axes
 * name a dimension that the call lacks, such as a count that was left out, the output is removed
 * from `made`. */
sb_code sb_match_output(sb_signature *signature, int slot, const sb_problem_output *ruled);
/* Copies the extents and strides of a tensor's core axes to `inner`. */
void sb_take_inner_axes(sb_signature *signature, int slot);
