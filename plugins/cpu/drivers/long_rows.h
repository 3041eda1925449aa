/* For the row driver: a row of several chunks takes a pass for its peaks, one for its sums and one
 * to emit. Where rows are few, threads share out the chunks of each pass. */
#ifndef SAMEBITS_CPU_LONG_ROWS_H
#define SAMEBITS_CPU_LONG_ROWS_H

#include "row_pieces.h"
#include "row_sums.h"

typedef struct {
    const row_batch *batch;
    int row;
    sb_scalar found[SB_MAX_TASKS][SB_MAX_SUMS]; /* each task's peaks or sums */
} row_pass;

static void find_peaks(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    row_pass *pass = data;
    scratch room;
    (void)bad;
    for (int i = 0; i < pass->batch->work->entry->peaks; i++) {
        sb_scalar peak = -SB_INFINITY;
        for (int64_t chunk = begin; chunk < end; chunk++) {
            sb_row_piece piece;
            find_piece(pass->batch, pass->row, chunk * CHUNK, &room, &piece);
            peak = sb_raise_peak(peak, input_of(pass->batch, i, &piece, &room), piece.count);
        }
        pass->found[task][i] = peak;
    }
}

/* One kept value for each column can wait in the output, which spares making it again. */
static bool keep_in_output(const row_batch *batch, sb_row_piece *piece) {
    sb_scalar *output = output_of(batch, piece);
    const bool fits =
        output && piece->tame && batch->work->entry->tame_kept == 1 && piece->count == CHUNK;
    piece->kept[0] = fits ? output : piece->kept[0];
    return fits;
}

/* The top of a chunk's tree is mostly waiting, so that many chunks climb it together. */
enum { CHUNKS_AT_ONCE = 8, CHUNK_NODES = CHUNK / 4 / CHUNKS_AT_ONCE };

static void add_up_chunks(const row_pass *pass, int64_t first, int chunks, scratch *room,
                          sb_pairwise *sums) {
    const int count = sums_of(pass->batch, pass->row);
    sb_scalar nodes[SB_MAX_SUMS][SB_COUNT(room->partials[0])];
    for (ptrdiff_t i = 0; i < chunks; i++) {
        sb_row_piece piece;
        find_piece(pass->batch, pass->row, (first + i) * CHUNK, room, &piece);
        read_piece(pass->batch, &piece, room);
        if (keep_in_output(pass->batch, &piece)) {
            piece.upcoming[pass->batch->work->entry->inputs] += CHUNK * sizeof(sb_scalar);
        }
        add_up_piece(pass->batch, &piece, count);
        for (int sum = 0; sum < count; sum++) {
            sb_halve(room->partials[sum], CHUNK / 4, CHUNK_NODES);
            memcpy(nodes[sum] + i * CHUNK_NODES, room->partials[sum],
                   CHUNK_NODES * sizeof(sb_scalar));
        }
    }
    for (int sum = 0; sum < count; sum++) {
        fill(nodes[sum] + (ptrdiff_t)chunks * CHUNK_NODES, (CHUNKS_AT_ONCE - chunks) * CHUNK_NODES,
             0);
        sb_halve(nodes[sum], CHUNK / 4, 1);
        sb_pairwise_add(&sums[sum], (double)nodes[sum][0], true);
    }
}

static void find_sums(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    row_pass *pass = data;
    sb_pairwise sums[SB_MAX_SUMS];
    scratch room;
    (void)bad;
    room.staged_column = -1;
    for (int sum = 0; sum < SB_MAX_SUMS; sum++) {
        sums[sum].count = 0;
    }
    for (int64_t chunk = begin; chunk < end; chunk += CHUNKS_AT_ONCE) {
        add_up_chunks(pass, chunk, sb_fewer(end - chunk, CHUNKS_AT_ONCE), &room, sums);
    }
    for (int sum = 0; sum < SB_MAX_SUMS; sum++) {
        pass->found[task][sum] = (sb_scalar)sb_pairwise_total(&sums[sum], true);
    }
}

static void emit_chunks(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const row_pass *pass = data;
    const row_batch *batch = pass->batch;
    scratch room;
    (void)task, (void)bad;
    room.staged_column = -1;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        sb_row_piece piece;
        find_piece(batch, pass->row, chunk * CHUNK, &room, &piece);
        if (batch->fates[pass->row] == SB_ROW_GOOD && !keep_in_output(batch, &piece)) {
            read_piece(batch, &piece, &room);
            batch->work->entry->add_up(&batch->lanes, &piece);
        }
        emit_piece(batch, &piece, &room);
    }
}

/* Returns the number of tasks. */
static size_t run_pass(const row_batch *batch, int row, sb_range_work *step, row_pass *pass) {
    const sb_job *job = batch->work->job;
    pass->batch = batch;
    pass->row = row;
    return sb_run_ranges(job, (job->columns - 1) / CHUNK + 1, batch->work->splits ? CHUNK : 0, step,
                         pass);
}

static void sum_long_row(row_batch *batch, int row) {
    row_pass pass;
    size_t tasks = run_pass(batch, row, find_peaks, &pass);
    for (int i = 0; i < batch->work->entry->peaks; i++) {
        sb_scalar peak = -SB_INFINITY;
        for (size_t task = 0; task < tasks; task++) {
            peak = pass.found[task][i] > peak ? pass.found[task][i] : peak;
        }
        batch->lanes.peaks[i][row] = peak;
    }
    tasks = run_pass(batch, row, find_sums, &pass);
    for (int sum = 0; sum < batch->work->entry->sums; sum++) {
        sb_pairwise total;
        total.count = 0;
        for (size_t task = 0; task < tasks; task++) {
            sb_pairwise_add(&total, (double)pass.found[task][sum], true);
        }
        batch->lanes.sums[sum][row] = (sb_scalar)sb_pairwise_total(&total, true);
    }
}

static void emit_long_row(const row_batch *batch, int row) {
    row_pass pass;
    run_pass(batch, row, emit_chunks, &pass);
}

#endif
