#include "shard.h"

void sb_shard_set_strides(sb_shard *shard, int32_t batch_rank) {
    int64_t stride = 1;
    for (int axis = shard->full.rank - 1; axis >= 0; axis--) {
        shard->strides[axis] = axis < batch_rank ? 0 : stride;
        stride *= shard->full.extents[axis];
    }
}

int sb_shard_place(const sb_shard *shard, const sb_shape *part, const int64_t *origin,
                   int64_t *first, sb_shift *shift) {
    *first = 0;
    for (int axis = 0; axis < part->rank; axis++) {
        const int64_t start = origin ? origin[axis] : 0;
        const int64_t extent = part->extents[axis], full = shard->full.extents[axis];
        int64_t end = start;
        if (start < 0 || start > full) {
            return axis;
        }
        if (extent > 0 &&
            (start == full || __builtin_mul_overflow(extent - 1, shard->steps[axis], &end) ||
             __builtin_add_overflow(start, end, &end) || end < 0 || end >= full)) {
            return axis;
        }
        *first += start * shard->strides[axis];
        if (shift) {
            shift->axes[axis].logical_stride = shard->strides[axis];
            shift->axes[axis].low = -(start < end ? start : end);
            shift->axes[axis].high = full - 1 - (start < end ? end : start);
        }
    }
    return -1;
}
