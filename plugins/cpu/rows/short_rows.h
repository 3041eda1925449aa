/* Rows that fit a chunk, and the narrow ones among them, which stay one to a lane. */
#pragma once

#include "batches.h"
#include "peaks.h"
#include "plugins/cpu/arrays/sums.h"

static void emit_narrow_rows(const row_batch *batch, const sb_row_piece *piece, scratch *room) {
    const int slot = batch->work->job->rows.per_column;
    const sb_operand *output = &batch->work->job->operands[slot];
    batch->work->entry->emit_narrow(&batch->lanes, piece, room->results);
    for (int row = 0; row < batch->lanes.count; row++) {
        for (int column = 0; batch->fates[row] != SB_ROW_GOOD && column < piece->count; column++) {
            room->results[column * SB_ROW_BATCH + row] = sb_filler_for(batch->fates[row]);
        }
    }
    for (ptrdiff_t column = 0; column < piece->count; column++) {
        sb_stage_out(output, batch->offsets[slot] + column * output->last_stride,
                     batch->strides[slot], batch->lanes.count,
                     room->results + column * SB_ROW_BATCH);
    }
}

static void do_narrow_rows(row_batch *batch, scratch *room) {
    const sb_row_entry *entry = batch->work->entry;
    const int rows = batch->lanes.count;
    sb_row_piece piece;
    find_piece(batch, 0, 0, room, &piece);
    read_shared(batch->work->job, &piece, room);
    for (int i = 0, slot = SB_SLOT_ARGS; i < entry->inputs; i++, slot++) {
        const sb_operand *input = &batch->work->job->operands[slot];
        piece.inputs[i] = room->inputs[i];
        sb_fill(room->inputs[i], rows % SB_LANES ? piece.count * SB_ROW_BATCH : 0, 0);
        for (ptrdiff_t column = 0; column < piece.count; column++) {
            sb_stage_in(input, batch->offsets[slot] + column * input->last_stride,
                        batch->strides[slot], rows, room->inputs[i] + column * SB_ROW_BATCH);
        }
    }
    entry->add_up_narrow(&batch->lanes, &piece);
    finish_rows(batch, 0, rows);
    if (emits(batch)) {
        emit_narrow_rows(batch, &piece, room);
    }
}

/* Step by step over all rows, so that one row's waiting overlaps the next one's work. */
static void do_short_rows(row_batch *batch, int first, int rows, scratch *room) {
    const row_work *work = batch->work;
    sb_row_piece pieces[SB_ROW_BATCH];
    for (int i = 0; i < rows; i++) {
        find_piece(batch, first + i, 0, room, &pieces[i]);
        read_piece(batch, &pieces[i], room);
        for (int input = 0; input < work->entry->peaks; input++) {
            const sb_real peaks =
                sb_raise_peaks(sb_splat(-SB_INFINITY), pieces[i].inputs[input], pieces[i].count);
            batch->lanes.peaks[input][first + i] = sb_peak_of(peaks);
        }
    }
    for (int i = 0; i < rows; i++) {
        add_up_piece(batch, &pieces[i], work->entry->sums);
    }
    for (int sum = 0; sum < work->entry->sums; sum++) {
        sb_halve(room->partials[sum], rows * work->span / 4, rows);
        for (int i = 0; i < rows; i++) {
            batch->lanes.sums[sum][first + i] = room->partials[sum][i];
        }
    }
    finish_rows(batch, first, first + rows);
    for (int i = 0; i < rows && emits(batch); i++) {
        emit_piece(batch, &pieces[i], room);
    }
}

static bool needs_sheet(const row_batch *batch, int slot) {
    return slot != SB_NO_SLOT && batch->lanes.count >= SB_FEWEST_LINES &&
           sb_lies_across(batch->strides[slot], batch->work->job->operands[slot].last_stride);
}

static void move_sheet(const row_batch *batch, int slot, bool writes, sb_scalar *dense) {
    const sb_operand *operand = &batch->work->job->operands[slot];
    const sb_sheet sheet = {operand->type,
                            operand->data + batch->offsets[slot],
                            batch->lanes.count,
                            batch->strides[slot],
                            batch->work->job->columns,
                            operand->last_stride};
    sb_move_sheet(sheet, writes, dense, batch->work->span);
}

static void do_short_batch(row_batch *batch, scratch *room) {
    const row_work *work = batch->work;
    const int rows = batch->lanes.count, inputs = work->entry->inputs,
              output = work->job->rows.per_column;
    SB_CACHE_ALIGNED sb_scalar sheets[inputs + 1][rows * work->span];
    for (int i = 0; i < inputs; i++) {
        batch->input_sheets[i] = needs_sheet(batch, SB_SLOT_ARGS + i) ? sheets[i] : NULL;
        if (batch->input_sheets[i]) {
            sb_fill(sheets[i], rows * work->span, -SB_INFINITY);
            move_sheet(batch, SB_SLOT_ARGS + i, false, sheets[i]);
        }
    }
    batch->output_sheet = needs_sheet(batch, output) ? sheets[inputs] : NULL;
    for (int row = 0; row < rows; row += work->at_once) {
        do_short_rows(batch, row, sb_fewer(rows - row, work->at_once), room);
    }
    if (batch->output_sheet) {
        move_sheet(batch, output, true, sheets[inputs]);
    }
}
