/* One hash of all that an op gives for its examples. */
#ifndef SAMEBITS_COMMAND_HASH_H
#define SAMEBITS_COMMAND_HASH_H

#include "calls/target.h"

/* sb_last_error explains a code other than SB_OK. */
sb_code hash_examples(const target *on, const sb_op *op, sb_type type, uint64_t *hash);

#endif
