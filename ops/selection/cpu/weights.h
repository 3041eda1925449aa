/* Reads weights in tiles. */
#pragma once

#include "../table.h"

#include "plugins/cpu/arrays/stage.h"

enum { SB_WEIGHT_TILE = 512 };

/* The next ones before `end`. Returns how many. */
__attribute__((noinline)) static int sb_stage_weights(const sb_weights *weights, int64_t first,
                                                      int64_t end, double *tile) {
    const int count = sb_fewer(end - first, SB_WEIGHT_TILE);
    if (weights->type != SB_TYPE_COUNT) {
        sb_read_line((sb_type)weights->type, weights->plane.data + first * weights->plane.stride,
                     weights->plane.stride, count, SB_FLOAT64, tile);
    }
    for (int i = 0; weights->type == SB_TYPE_COUNT && i < count; i++) {
        tile[i] = sb_weight_at(weights, first + i);
    }
    return count;
}
