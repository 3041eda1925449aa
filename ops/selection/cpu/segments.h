/* Steps through a range of a loop in segments, each along the last axis. */
#pragma once

#include "../picks.h"

#include "plugins/cpu/walk.h"

typedef struct {
    sb_walk lines;
    const sb_axis *along;
    int64_t at, length; /* the segment's place in its line */
    int64_t left;       /* steps after it */
} sb_segment;

static inline void sb_start_segments(sb_segment *segment, const sb_job *job, int64_t begin,
                                     int64_t end) {
    segment->along = &job->loop->axes[job->loop->rank - 1];
    const int64_t extent = segment->along->extent;
    sb_walk_start(&segment->lines, job, extent, begin / extent);
    segment->at = begin % extent;
    segment->length = 0;
    segment->left = end - begin;
}

/* Takes up to `most` steps. Returns false where there are none to take. */
static inline bool sb_next_segment(sb_segment *segment, int64_t most) {
    if (segment->left == 0 || most == 0) {
        return false;
    }
    segment->at += segment->length;
    if (segment->at == segment->along->extent) {
        segment->at = 0;
        sb_walk_next(&segment->lines);
    }
    segment->length =
        sb_lesser(sb_lesser(segment->along->extent - segment->at, segment->left), most);
    segment->left -= segment->length;
    return true;
}

static inline int64_t sb_segment_offset(const sb_segment *segment, int slot) {
    return segment->lines.offset[slot] + segment->at * segment->along->stride[slot];
}
