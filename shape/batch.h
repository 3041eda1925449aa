/* Works out a call's batch, the full tensor that it is a slice of, and where that slice lies. */
#pragma once

#include "signature.h"

/* Call this after the arguments' core axes have been matched; see dims.h. */
sb_code sb_infer_batch(const sb_call *call, sb_signature *signature);
/* Checks that the part lies inside the full tensor; see sb_shard_place. */
sb_code sb_place_part(const sb_signature *signature, const sb_region *region, int64_t *first,
                      sb_shift *shift);
