/* A mean is sum(weight loss) / sum(weight share), so its derivative for one weight is
 * (loss - mean share) / denominator. The other reductions save a mean of 0. */
#pragma once

#include <assert.h>

#include "kernel/drivers/loss.h"
#include "weights_order.h"

static_assert(SB_STAT_LOSS == 0, "row_stats start with the loss");

/* The numbers that each element has. */
enum { ITS_LOSS, ITS_SHARE, ITS_WEIGHT, ITS_UPSTREAM, NUMBERS };

/* Where one of them is: `offset` bytes into a slot's element. */
typedef struct {
    int slot;
    int64_t offset;
} number_source;

static inline number_source source_of(const sb_job *job, int number) {
    const int params[NUMBERS] = {LOSSES, SHARES, WEIGHTS, UPSTREAM};
    const bool has_row_stats = job->inner[SB_SLOT_ARGS + LOSSES].rank > 0;
    const number_source given = {SB_SLOT_ARGS + params[number], 0};
    const number_source saved = {SB_SLOT_ARGS + LOSSES,
                                 SB_STAT_SHARE * job->operands[SB_SLOT_ARGS + LOSSES].last_stride};
    return has_row_stats && number == ITS_SHARE ? saved : given;
}

/* A weight of 0 hides a loss that is not finite. Any other NaN is a bad value. */
SB_INLINE sb_real gradient_of(const sb_real numbers[NUMBERS], const sb_operand *batch_stats) {
    const sb_divisor divisor = sb_saved_divisor(batch_stats);
    const sb_real mean = sb_splat(sb_read_batch_stat(batch_stats, SB_BATCH_MEAN));
    const sb_mask hidden = (numbers[ITS_WEIGHT] == 0) & sb_not(sb_is_finite(numbers[ITS_LOSS]));
    const sb_real loss = sb_select(hidden, sb_const(0), numbers[ITS_LOSS]);
    const sb_real excess =
        sb_select(numbers[ITS_SHARE] == 0, loss, sb_fma(-mean, numbers[ITS_SHARE], loss));
    return sb_canonical(sb_term_scale(excess, numbers[ITS_UPSTREAM], divisor));
}
