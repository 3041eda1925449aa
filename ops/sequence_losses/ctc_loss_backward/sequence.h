/* What becomes of a sequence's slopes. */
#pragma once

#include "kernel/drivers/loss.h"
#include "params.h"

enum { SLOPES_SLOT = SB_SLOT_ARGS + SLOPES };

typedef struct {
    sb_scalar scale;
    sb_row_fate fate;
} scaling;

/* ctc_loss makes all slopes of a bad sequence NaN, so the first tells. There must be one. */
SB_INLINE scaling scaling_at(const sb_operand *operands, const int64_t *offsets) {
    const sb_operand *args = operands + SB_SLOT_ARGS;
    offsets += SB_SLOT_ARGS;
    const sb_scalar weight = sb_row_factor(&args[WEIGHTS], offsets[WEIGHTS]);
    const sb_scalar scale =
        sb_gradient_scale(weight, sb_row_factor(&args[UPSTREAM], offsets[UPSTREAM]),
                          sb_saved_divisor(&args[BATCH_STATS]));
    const sb_scalar first = sb_read_stat(&args[SLOPES], args[SLOPES].data + offsets[SLOPES], 0);
    const scaling found = {scale, sb_fate_of(true, first, weight, scale)};
    return found;
}

static inline int64_t slopes_in_sequence(const sb_job *job) {
    return job->inner[SLOPES_SLOT].extents[0] * job->inner[SLOPES_SLOT].extents[1];
}
