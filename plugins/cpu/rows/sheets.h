/* Where rows lie across memory, as in a transposed matrix, a chunk of columns from all rows of a
 * batch moves at once, to or from a dense copy: its sheet. */
#pragma once

#include "pieces.h"

static bool needs_sheet(const row_batch *batch, int slot) {
    return slot != SB_NO_SLOT && batch->lanes.count >= SB_FEWEST_LINES &&
           sb_lies_across(batch->strides[slot], batch->work->job->operands[slot].last_stride);
}

static void move_sheet(const row_batch *batch, int slot, int64_t first_column, bool writes,
                       sb_scalar *dense) {
    const sb_operand *operand = &batch->work->job->operands[slot];
    const sb_sheet sheet = {operand->type,
                            operand->data + batch->offsets[slot] +
                                first_column * operand->last_stride,
                            batch->lanes.count,
                            batch->strides[slot],
                            sb_fewer(batch->work->job->columns - first_column, CHUNK),
                            operand->last_stride};
    sb_move_sheet(sheet, writes, dense, batch->work->span);
}

/* `room` holds a sheet for each input. */
static void read_sheets(row_batch *batch, int64_t first_column, sb_scalar *room) {
    const row_work *work = batch->work;
    const int size = batch->lanes.count * work->span;
    for (int i = 0; i < work->entry->inputs; i++, room += size) {
        batch->input_sheets[i] = needs_sheet(batch, SB_SLOT_ARGS + i) ? room : NULL;
        if (batch->input_sheets[i]) {
            sb_fill(room, work->job->columns - first_column < work->span ? size : 0, -SB_INFINITY);
            move_sheet(batch, SB_SLOT_ARGS + i, first_column, false, room);
        }
    }
}
