/* One hash of all that an op gives for its examples. */
#pragma once

#include "command/calls/target.h"

/* sb_last_error explains a code other than SB_OK. */
sb_code hash_examples(const target *on, const sb_op *op, sb_type type, uint64_t *hash);
