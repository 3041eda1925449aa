/* The gather on the CPU. */
#pragma once

#include "../gather.h"
#include "segments.h"

static void fill_with_bad(char *to, uint64_t bad, size_t size) {
    for (size_t i = 0; i < size; i++) {
        to[i] = ((const char *)&bad)[i % sizeof bad];
    }
}

/* As two pieces that may overlap, or as one if `piece` is 0. A piece of a constant size spares the
 * call of memcpy. */
SB_INLINE void copy_unit(char *to, const char *from, size_t unit, size_t piece) {
    memcpy(to, from, piece > 0 ? piece : unit);
    memcpy(to + unit - piece, from + unit - piece, piece);
}

SB_INLINE void copy_segment(sb_copy copy, const sb_segment *segment, size_t unit, size_t piece) {
    const int64_t *stride = segment->along->stride;
    const int64_t pick_step = stride[SB_GATHER_PICK], from_step = stride[SB_GATHER_FROM];
    const int64_t to_step = stride[SB_GATHER_TO], length = segment->length;
    const int64_t *picks = copy.picks + sb_segment_offset(segment, SB_GATHER_PICK);
    const int64_t from = sb_segment_offset(segment, SB_GATHER_FROM);
    char *to = copy.to + sb_segment_offset(segment, SB_GATHER_TO);
    for (int64_t i = 0; i < length; i++) {
        const int64_t pick = copy.limit > 0 ? picks[i * pick_step] : 0;
        if ((uint64_t)pick < copy.limit) {
            char *picked = copy.from + (from + i * from_step + pick * copy.pick_stride);
            copy_unit(SB_SCATTERS ? picked : to + i * to_step,
                      SB_SCATTERS ? to + i * to_step : picked, unit, piece);
        } else if (copy.bad == 0) {
            memset(to + i * to_step, 0, unit);
        } else {
            fill_with_bad(to + i * to_step, copy.bad, unit);
        }
    }
}

static void copy_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_gather *gather = data;
    (void)task, (void)bad;
    sb_segment segment;
    sb_start_segments(&segment, &gather->steps.job, begin, end);
    while (sb_next_segment(&segment, INT64_MAX)) {
        switch (gather->unit) {
        case 1:
            copy_segment(gather->copy, &segment, 1, 0);
            break;
        case 2:
            copy_segment(gather->copy, &segment, 2, 0);
            break;
        case 4:
            copy_segment(gather->copy, &segment, 4, 0);
            break;
        case 8:
            copy_segment(gather->copy, &segment, 8, 0);
            break;
        case 9 ... 16:
            copy_segment(gather->copy, &segment, (size_t)gather->unit, 8);
            break;
        default:
            copy_segment(gather->copy, &segment, (size_t)gather->unit, 0);
        }
    }
}

static int sb_run_gather(sb_gather *gather, sb_runner runner) {
    sb_loop *loop = &gather->steps.loop;
    sb_merge_gather(gather);
    if (loop->rank == 0) {
        sb_append_axis(loop, &(sb_axis){1});
    }
    runner(&gather->steps.job, loop->count, 2 + gather->unit / 8, copy_range, gather);
    return 0;
}
