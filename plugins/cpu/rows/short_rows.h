/* Rows that fit a chunk, and the narrow ones among them, which stay one to a lane. */
#pragma once

#include "batches.h"
#include "peaks.h"
#include "plugins/cpu/arrays/sums.h"
#include "sheets.h"

static void emit_narrow_rows(const row_batch *batch, const sb_row_piece *piece, scratch *buffers) {
    const int slot = batch->work->job->rows.per_column;
    const sb_operand *output = &batch->work->job->operands[slot];
    batch->work->entry->emit_narrow(&batch->lanes, piece, buffers->results);
    for (int row = 0; batch->work->entry->labels >= 0 && row < batch->lanes.count; row++) {
        if (batch->lanes.labels[row] >= 0) {
            buffers->results[batch->lanes.labels[row] * SB_ROW_BATCH + row] =
                batch->lanes.factors[SB_AT_LABEL][row];
        }
    }
    for (int row = 0; row < batch->lanes.count; row += SB_LANES) {
        const sb_real scales = sb_load(batch->scales + row);
        for (int at = row; at < piece->count * SB_ROW_BATCH; at += SB_ROW_BATCH) {
            sb_store(buffers->results + at,
                     sb_canonical(sb_careful_product(sb_load(buffers->results + at), scales)));
        }
    }
    for (uint32_t rest = unusual_rows(batch); rest; rest &= rest - 1) {
        const int row = __builtin_ctz(rest);
        for (int column = 0; column < piece->count; column++) {
            buffers->results[column * SB_ROW_BATCH + row] = sb_filler_for(fate_of(batch, row));
        }
    }
    for (ptrdiff_t column = 0; column < piece->count; column++) {
        sb_stage_out(output, batch->offsets[slot] + column * output->last_stride,
                     batch->strides[slot], batch->lanes.count,
                     buffers->results + column * SB_ROW_BATCH);
    }
}

static void do_narrow_rows(row_batch *batch, scratch *buffers) {
    const sb_row_entry *entry = batch->work->entry;
    const int rows = batch->lanes.count;
    sb_row_piece piece;
    find_piece(batch, 0, 0, buffers, &piece);
    read_shared(batch->work->job, &piece, buffers);
    for (int i = 0, slot = SB_SLOT_ARGS; i < entry->inputs; i++, slot++) {
        const sb_operand *input = &batch->work->job->operands[slot];
        piece.inputs[i] = buffers->inputs[i];
        sb_fill(buffers->inputs[i], rows % SB_LANES ? piece.count * SB_ROW_BATCH : 0, 0);
        for (ptrdiff_t column = 0; column < piece.count; column++) {
            sb_stage_in(input, batch->offsets[slot] + column * input->last_stride,
                        batch->strides[slot], rows, buffers->inputs[i] + column * SB_ROW_BATCH);
        }
    }
    entry->add_up_narrow(&batch->lanes, &piece);
    if (!batch->lanes.restored) {
        finish_rows(batch, 0, rows);
    }
    if (emits(batch)) {
        emit_narrow_rows(batch, &piece, buffers);
    }
}

/* Step by step over all rows, so that one row's waiting overlaps the next one's work. */
static void do_short_rows(row_batch *batch, int first, int rows, scratch *buffers) {
    const row_work *work = batch->work;
    sb_row_piece pieces[SB_ROW_BATCH];
    int sums = 0; /* that some row needs */
    for (int i = 0; i < rows; i++) {
        sums = sums_of(batch, first + i) > sums ? sums_of(batch, first + i) : sums;
        find_piece(batch, first + i, 0, buffers, &pieces[i]);
        read_piece(batch, &pieces[i], buffers);
        for (int input = 0; input < work->entry->peaks; input++) {
            const sb_real peaks =
                sb_raise_peaks(sb_splat(-SB_INFINITY), pieces[i].inputs[input], pieces[i].count);
            batch->lanes.peaks[input][first + i] = sb_peak_of(peaks);
        }
    }
    for (int i = 0; i < rows; i++) {
        add_up_piece(batch, &pieces[i], sums);
    }
    for (int sum = 0; sum < work->entry->sums; sum++) {
        sb_halve(buffers->partials[sum], sum < sums ? rows * work->span / 4 : 0, rows);
        for (int i = 0; i < rows; i++) {
            batch->lanes.sums[sum][first + i] = sum < sums ? buffers->partials[sum][i] : 0;
        }
    }
    finish_rows(batch, first, first + rows);
    for (int i = 0; i < rows && emits(batch); i++) {
        emit_piece(batch, &pieces[i], false, buffers);
    }
}

static void do_short_batch(row_batch *batch, scratch *buffers) {
    const row_work *work = batch->work;
    const int rows = batch->lanes.count, inputs = work->entry->inputs,
              output = work->job->rows.per_column;
    SB_CACHE_ALIGNED sb_scalar sheets[inputs + 1][rows * work->span];
    read_sheets(batch, 0, (sb_scalar *)sheets);
    batch->output_sheet = needs_sheet(batch, output) ? sheets[inputs] : NULL;
    for (int row = 0; row < rows && !batch->lanes.restored; row += work->at_once) {
        do_short_rows(batch, row, sb_fewer(rows - row, work->at_once), buffers);
    }
    for (int row = 0; row < rows && batch->lanes.restored; row++) {
        sb_row_piece piece;
        find_piece(batch, row, 0, buffers, &piece);
        emit_piece(batch, &piece, true, buffers);
    }
    if (batch->output_sheet) {
        move_sheet(batch, output, 0, true, sheets[inputs]);
    }
}
