/* A part of a full tensor, and the logical indices of its elements. */
#pragma once

#include <samebits/job.h>

#include "shape.h"

typedef struct sb_shard {
    sb_shape full;
    int64_t steps[SB_MAX_RANK];
    /* Row-major strides of the full tensor; 0 along a batch of keys, which each start afresh. */
    int64_t strides[SB_MAX_RANK];
} sb_shard;

/* `full` and `steps` must be set. */
void sb_shard_set_strides(sb_shard *shard, int32_t batch_rank);
/* Places `part` at `origin` (NULL: zeros). Gives the logical index of its first element and, if
 * `shift` is not NULL, the room left to move it. Returns -1, or an axis along which it
 * sticks out. */
int sb_shard_place(const sb_shard *shard, const sb_shape *part, const int64_t *origin,
                   int64_t *first, sb_shift *shift);
