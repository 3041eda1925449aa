/* A part of a full tensor, and the logical indices of its elements. */
#pragma once

#include <samebits/job.h>

#include "shape.h"

typedef struct sb_shard {
    sb_shape full;
    int64_t steps[SB_MAX_RANK];
    /* The row-major strides of the full tensor. They are 0 along a batch of keys, because the
     * logical index starts from 0 for each key. */
    int64_t strides[SB_MAX_RANK];
} sb_shard;

/* `full` and `steps` must be set. */
void sb_shard_set_strides(sb_shard *shard, int32_t batch_rank);
/* Places the slice `part` at `origin`, where NULL means zeros. It sets `first` to the logical index
 * of the slice's first element, and `shift`, unless that is NULL, to how far the slice can still
 * move. Returns -1 if the slice fits, and otherwise an axis along which it sticks out. */
int sb_shard_place(const sb_shard *shard, const sb_shape *part, const int64_t *origin,
                   int64_t *first, sb_shift *shift);
