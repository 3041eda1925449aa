/* Reads the kinds, layouts and options of a call's arguments. */
#pragma once

#include "shape/signature.h"

/* Whether the call's struct and lists can be read at all. */
sb_code sb_check_call(const sb_op *op, const sb_call *call);
sb_code sb_read_arguments(const sb_op *op, const sb_call *call, sb_signature *signature);
