/* A task takes some frames, and stages each in pieces. */
#pragma once

#include "plugins/cpu/arrays/products.h"
#include "plugins/cpu/arrays/stage.h"
#include "plugins/cpu/walk.h"
#include "sequence.h"

enum { PIECE = 1024 };

/* Returns the new `care`. */
static int scale_frame(const sb_job *job, const int64_t *offsets, int64_t frame, scaling by,
                       int care) {
    const sb_inner *from = &job->inner[SLOPES_SLOT], *to = &job->inner[SB_SLOT_OUTPUT];
    sb_scalar values[PIECE];
    for (int64_t first = 0; first < from->extents[1]; first += PIECE) {
        const int count = sb_fewer(from->extents[1] - first, PIECE);
        if (by.fate == SB_ROW_GOOD) {
            sb_fill(values + ((count - 1) & -SB_LANES), 1, 0);
            sb_stage_in(&job->operands[SLOPES_SLOT],
                        offsets[SLOPES_SLOT] + frame * from->strides[0] + first * from->strides[1],
                        from->strides[1], count, values);
            care = sb_scale_slopes(care, values, count, by.scale);
        } else {
            sb_fill(values, count, sb_filler_for(by.fate));
        }
        sb_stage_out(&job->operands[SB_SLOT_OUTPUT],
                     offsets[SB_SLOT_OUTPUT] + frame * to->strides[0] + first * to->strides[1],
                     to->strides[1], count, values);
    }
    return care;
}

static void scale_frames(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_job *job = *(const sb_job **)data;
    const int64_t frames = job->inner[SLOPES_SLOT].extents[0];
    int care = 0;
    sb_walk walk;
    (void)task;
    for (sb_walk_start(&walk, job, 1, begin / frames); begin < end; sb_walk_next(&walk)) {
        const scaling by = scaling_at(job->operands, walk.offset);
        sb_tally_add_cause(bad, by.fate == SB_ROW_BAD && begin % frames == 0,
                           walk.offset[SB_SLOT_INDEX], SB_CAUSE_PREDICTION);
        for (int64_t frame = begin % frames; frame < frames && begin < end; frame++, begin++) {
            care = scale_frame(job, walk.offset, frame, by, care);
        }
    }
}

static size_t workspace_size(const sb_job *job) {
    (void)job;
    return 0;
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    const int64_t *extents = job->inner[SLOPES_SLOT].extents;
    if (job->loop->count > 0 && slopes_in_sequence(job) > 0) {
        run_ranges(job, job->loop->count * extents[0], extents[1], scale_frames, (void *)&job);
    }
    return SB_OK;
}
