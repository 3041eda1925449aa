/* Works out all that follows from a call's layouts and options: its type, its core dimensions, its
 * batch, and from those its outputs. */
#pragma once

#include "shape/signature.h"

/* Expects the float mode of lanes/float_mode.h. */
sb_code sb_read_signature(const sb_op *op, const sb_call *call, sb_signature *signature);
