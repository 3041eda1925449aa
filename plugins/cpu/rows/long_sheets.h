/* Long rows that lie across memory take the passes of long_rows.h together, a sheet at a time. */
#pragma once

#include "batches.h"
#include "long_rows.h"
#include "sheets.h"

/* A thread then needs a whole batch, so this pays only if few threads are left idle. */
static bool goes_in_long_sheets(const sb_job *job) {
    const int64_t *strides = job->loop->axes[job->loop->rank - 1].stride;
    return job->columns > CHUNK && job->loop->count >= (int64_t)SB_FEWEST_LINES * job->threads &&
           sb_lies_across(strides[SB_SLOT_ARGS], job->operands[SB_SLOT_ARGS].last_stride);
}

static void find_sheet_peaks(row_batch *batch, sb_scalar *room, scratch *buffers) {
    sb_real peaks[SB_ROW_BATCH][SB_MAX_INPUTS];
    for (int row = 0; row < SB_ROW_BATCH; row++) {
        clear_peaks(peaks[row]);
    }
    for (int64_t first = 0; first < batch->work->job->columns; first += CHUNK) {
        read_sheets(batch, first, room);
        for (int row = 0; row < batch->lanes.count; row++) {
            raise_peaks(batch, row, first / CHUNK, buffers, peaks[row]);
        }
    }
    for (int row = 0; row < batch->lanes.count; row++) {
        for (int i = 0; i < batch->work->entry->peaks; i++) {
            batch->lanes.peaks[i][row] = sb_peak_of(peaks[row][i]);
        }
    }
}

static void find_sheet_sums(row_batch *batch, sb_scalar *room, scratch *buffers) {
    sb_pairwise sums[SB_ROW_BATCH][SB_MAX_SUMS] = {0};
    row_pass pass = {batch};
    for (int64_t first = 0; first < batch->work->job->columns; first += CHUNK) {
        read_sheets(batch, first, room);
        for (pass.row = 0; pass.row < batch->lanes.count; pass.row++) {
            add_up_chunks(&pass, first / CHUNK, 1, buffers, sums[pass.row]);
        }
    }
    for (int row = 0; row < batch->lanes.count; row++) {
        for (int sum = 0; sum < batch->work->entry->sums; sum++) {
            batch->lanes.sums[sum][row] = (sb_scalar)sb_pairwise_total(&sums[row][sum], true);
        }
    }
}

/* The results take the place of the first input's sheet. */
static void emit_sheets(row_batch *batch, sb_scalar *room, scratch *buffers) {
    const int output = batch->work->job->rows.per_column;
    batch->output_sheet = needs_sheet(batch, output) ? room : NULL;
    for (int64_t first = 0; first < batch->work->job->columns; first += CHUNK) {
        read_sheets(batch, first, room);
        for (int row = 0; row < batch->lanes.count; row++) {
            sb_row_piece piece;
            find_piece(batch, row, first, buffers, &piece);
            emit_piece(batch, &piece, batch->output_sheet || !keep_in_output(batch, &piece),
                       buffers);
        }
        if (batch->output_sheet) {
            move_sheet(batch, output, first, true, room);
        }
    }
}

__attribute__((noinline)) static void do_long_sheets(row_batch *batch, scratch *buffers) {
    SB_CACHE_ALIGNED sb_scalar room[SB_MAX_INPUTS * SB_ROW_BATCH * CHUNK];
    if (!batch->lanes.restored) {
        find_sheet_peaks(batch, room, buffers);
        find_sheet_sums(batch, room, buffers);
        finish_rows(batch, 0, batch->lanes.count);
    }
    if (emits(batch)) {
        emit_sheets(batch, room, buffers);
    }
    /* The next batch may be too small for sheets. */
    batch->input_sheets[0] = batch->input_sheets[1] = batch->output_sheet = NULL;
}
