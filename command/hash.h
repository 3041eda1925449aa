/* Hashes all the results that an op gives for its example calls, in one dtype. */
#pragma once

#include "command/calls/target.h"

/* sb_last_error explains a code other than SB_OK. */
sb_code hash_examples(const target *on, const sb_op *op, sb_type type, uint64_t *hash);
