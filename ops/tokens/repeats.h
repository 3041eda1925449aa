/* Many draws from one row, as with shape=(n,): the steps of a job's loop that share their logits
 * and filters are made neighbours, so that a schedule can find their law once. */
#pragma once

#include "law.h"

static inline bool sb_axis_repeats(const sb_axis *axis) {
    int64_t moves = axis->stride[SB_SLOT_VALUES];
    for (int param = TEMPERATURE; param < FILTER_PARAM_COUNT; param++) {
        moves |= axis->stride[SB_SLOT_ARGS + param];
    }
    return moves == 0;
}

/* How many steps share each row. */
static inline int64_t sb_count_repeats(const sb_job *job) {
    int64_t repeats = 1;
    for (int axis = 0; axis < job->loop->rank; axis++) {
        repeats *= sb_axis_repeats(&job->loop->axes[axis]) ? job->loop->axes[axis].extent : 1;
    }
    return repeats;
}

typedef struct {
    sb_job job;
    sb_loop loop;
} sb_job_copy;

/* The same job, with the axes that repeat a row innermost. */
static inline const sb_job *sb_repeats_last(const sb_job *job, sb_job_copy *copy) {
    copy->job = *job;
    copy->job.loop = &copy->loop;
    copy->loop.rank = 0;
    copy->loop.run_axis = job->loop->rank - 1;
    copy->loop.count = job->loop->count;
    for (int repeating = 0; repeating < 2; repeating++) {
        for (int axis = 0; axis < job->loop->rank; axis++) {
            if (sb_axis_repeats(&job->loop->axes[axis]) == repeating) {
                copy->loop.axes[copy->loop.rank++] = job->loop->axes[axis];
            }
        }
    }
    return &copy->job;
}

/* A row's repeats in `per_row` batches of `length`; the last may be shorter. */
typedef struct {
    int64_t repeats, length, per_row;
} sb_batches;

static inline sb_batches sb_batches_of(int64_t repeats, int64_t longest) {
    const int64_t per_row = (repeats - 1) / longest + 1;
    const sb_batches batches = {repeats, (repeats - 1) / per_row + 1, per_row};
    return batches;
}

/* The step of the loop at which a batch starts. */
SB_INLINE int64_t sb_batch_start(sb_batches batches, int64_t batch) {
    if (batches.per_row == 1) {
        return batch * batches.repeats;
    }
    return batch / batches.per_row * batches.repeats + batch % batches.per_row * batches.length;
}
