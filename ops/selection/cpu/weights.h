/* Reads weights in tiles. */
#pragma once

#include "../table.h"

#include "plugins/cpu/drivers.h"

enum { SB_WEIGHT_TILE = 512 };

/* The next ones before `end`. Returns how many. */
__attribute__((noinline)) static int sb_stage_weights(const sb_weights *weights, int64_t first,
                                                      int64_t end, double *tile) {
    const int count = sb_fewer(end - first, SB_WEIGHT_TILE);
    const char *from = weights->plane.data + first * weights->plane.stride;
    int i = 0;
    if (weights->type == SB_FLOAT64 && weights->plane.stride == sizeof(double)) {
        memcpy(tile, from, (size_t)count * sizeof *tile);
        return count;
    }
    if (weights->type == SB_FLOAT32 && weights->plane.stride == sizeof(float)) {
        for (; i + SB_LANES <= count; i += SB_LANES) {
            sb_real32 narrow;
            memcpy(&narrow, (const float *)from + i, sizeof narrow);
            sb_store(tile + i, SB_CONVERT(narrow, sb_real64));
        }
    }
    for (; i < count; i++) {
        tile[i] = sb_weight_at(weights, first + i);
    }
    return count;
}
