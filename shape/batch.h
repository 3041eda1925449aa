/* A call's batch, the full tensor that it belongs to, and its place in that. */
#pragma once

#include "signature.h"

/* Needs the arguments' core axes matched. */
sb_code sb_infer_batch(const sb_call *call, sb_signature *signature);
/* Checks that the part lies inside the full tensor; see sb_shard_place. */
sb_code sb_place_part(const sb_signature *signature, const sb_region *region, int64_t *first,
                      sb_shift *shift);
