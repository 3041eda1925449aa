/* Rows of which a kernel reads only the label's column, as nll_loss does. Their gradient is zero in
 * every other column. */
#pragma once

#include "batches.h"

static bool reads_only_labels(const sb_row_entry *entry) {
    return entry->labels >= 0 && entry->inputs == 0;
}

/* Any other gradient is left to the loops that convert, or that share a row among threads. */
static bool suits_label_rows(const row_batch *batch) {
    const sb_job *job = batch->work->job;
    if (!reads_only_labels(batch->work->entry)) {
        return false;
    }
    if (!emits(batch)) {
        return true;
    }
    const sb_operand *output = &job->operands[job->rows.per_column];
    return job->columns <= CHUNK && sb_takes_results(output, output->last_stride);
}

SB_INLINE void fill_register(sb_scalar value, sb_scalar *target, int at, int lanes) {
    sb_store_some(target + at, lanes, sb_splat(value));
}

static void emit_label_rows(const row_batch *batch) {
    const sb_job *job = batch->work->job;
    const int slot = job->rows.per_column, columns = (int)job->columns;
    char *start = job->operands[slot].data + batch->offsets[slot];
    for (int row = 0; row < batch->lanes.count; row++, start += batch->strides[slot]) {
        sb_scalar *target = (sb_scalar *)start;
        const sb_row_fate fate = fate_of(batch, row);
        /* The zeros take the scale's sign, as on every other path. */
        const sb_scalar elsewhere =
            fate == SB_ROW_GOOD ? 0 * batch->scales[row] : sb_filler_for(fate);
        SB_EACH_REGISTER(columns, fill_register, elsewhere, target);
        if (fate == SB_ROW_GOOD) {
            target[batch->lanes.labels[row]] = at_label(batch, row);
        }
    }
}

static void do_label_rows(row_batch *batch) {
    if (!batch->lanes.restored) {
        finish_rows(batch, 0, batch->lanes.count);
    }
    if (emits(batch)) {
        emit_label_rows(batch);
    }
}
