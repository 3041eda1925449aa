/* The type of a call: `dtype`, else that of an output, else of the inputs, else of the tensor
 * parameters, else the op's default. Only an op of floats follows its arguments, and a shaped
 * op its first input. */
#pragma once

#include "shape/signature.h"

sb_code sb_infer_type(const sb_call *call, sb_signature *signature);
sb_code sb_refuse_type(const sb_op *op, const char *name, sb_type type, uint32_t allowed);
