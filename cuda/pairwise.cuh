/* One block's sum of an array, in neighbouring pairs, level by level. */
#pragma once

#include "kernel/drivers/loss.h"

#include "teams.cuh"
#include "trees.cuh"

/* Every thread of the block must call this. */
SB_DEVICE double sb_sum_array(const double *values, uint64_t count) {
    constexpr int BATCH = 32; /* loads in flight */
    uint64_t length = BATCH;
    while (length * SB_THREADS < count) {
        length *= 2;
    }
    sb_pairwise own;
    own.count = 0;
    const uint64_t end = min((threadIdx.x + 1) * length, count);
    for (uint64_t first = threadIdx.x * length; first < end; first += BATCH) {
        double batch[BATCH];
        SB_UNROLL
        for (int i = 0; i < BATCH; i++) {
            batch[i] = first + i < end ? values[first + i] : 0;
        }
        sb_pairwise_add(&own, sb_add_tree<BATCH>(batch), false);
    }
    return sb_block_sum(sb_pairwise_total(&own, false));
}
