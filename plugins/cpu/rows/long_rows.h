/* A row of several chunks takes a pass for its peaks, one for its sums and one
 * to emit. Where rows are few, threads share out the chunks of each pass. Elsewhere the pass for
 * the sums, which waits for memory, also finds the next row's peaks. */
#pragma once

#include "peaks.h"
#include "pieces.h"
#include "plugins/cpu/arrays/sums.h"

typedef struct {
    const row_batch *batch;
    int row;
    bool looks_ahead; /* at the next row, which only a pass of one task may do */
    sb_real peaks_ahead[SB_MAX_INPUTS];
    sb_scalar found[SB_MAX_TASKS][SB_MAX_SUMS]; /* each task's peaks or sums */
} row_pass;

SB_INLINE void clear_peaks(sb_real *peaks) {
    for (int i = 0; i < SB_MAX_INPUTS; i++) {
        peaks[i] = sb_splat(-SB_INFINITY);
    }
}

SB_INLINE void raise_peaks(const row_batch *batch, int row, int64_t chunk, scratch *buffers,
                           sb_real *peaks) {
    sb_row_piece piece;
    find_piece(batch, row, chunk * CHUNK, buffers, &piece);
    for (int i = 0; i < batch->work->entry->peaks; i++) {
        peaks[i] = sb_raise_peaks(peaks[i], input_of(batch, i, &piece, buffers), piece.count);
    }
}

static void find_peaks(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    row_pass *pass = data;
    sb_real peaks[SB_MAX_INPUTS];
    scratch buffers;
    (void)bad;
    clear_peaks(peaks);
    for (int64_t chunk = begin; chunk < end; chunk++) {
        raise_peaks(pass->batch, pass->row, chunk, &buffers, peaks);
    }
    for (int i = 0; i < SB_MAX_INPUTS; i++) {
        pass->found[task][i] = sb_peak_of(peaks[i]);
    }
}

/* One kept value for each column can wait in the output, which spares making it again. */
static bool keep_in_output(const row_batch *batch, sb_row_piece *piece) {
    sb_scalar *output = output_of(batch, piece);
    const bool fits = output && !batch->lanes.restored && piece->fast_path &&
                      batch->work->entry->fast_path_kept == 1 && piece->count == CHUNK;
    piece->kept[0] = fits ? output : piece->kept[0];
    return fits;
}

/* The top of a chunk's tree is mostly waiting, so that many chunks climb it together. */
enum { CHUNKS_AT_ONCE = 8, CHUNK_PARTIALS = CHUNK / 4 };

static void add_up_chunks(row_pass *pass, int64_t first, int chunks, scratch *buffers,
                          sb_pairwise *sums) {
    const int count = sums_of(pass->batch, pass->row), made = chunks * CHUNK_PARTIALS;
    SB_CACHE_ALIGNED sb_scalar partials[SB_MAX_SUMS][CHUNKS_AT_ONCE * CHUNK_PARTIALS + 16];
    for (ptrdiff_t i = 0; i < chunks; i++) {
        sb_row_piece piece;
        find_piece(pass->batch, pass->row, (first + i) * CHUNK, buffers, &piece);
        read_piece(pass->batch, &piece, buffers);
        if (keep_in_output(pass->batch, &piece)) {
            piece.upcoming[pass->batch->work->entry->inputs] += CHUNK * sizeof(sb_scalar);
        }
        for (int sum = 0; sum < SB_MAX_SUMS; sum++) {
            piece.partials[sum] = partials[sum] + i * CHUNK_PARTIALS;
        }
        /* The next row's chunk must have arrived by the time its peaks are read. */
        for (int input = 0; input < pass->batch->work->entry->inputs; input++) {
            piece.upcoming[input] += (ptrdiff_t)CHUNK * piece.upcoming_size;
        }
        add_up_piece(pass->batch, &piece, count);
        if (pass->looks_ahead) {
            raise_peaks(pass->batch, pass->row + 1, first + i, buffers, pass->peaks_ahead);
        }
    }
    int leaves = CHUNK_PARTIALS;
    while (leaves < made) {
        leaves *= 2;
    }
    for (int sum = 0; sum < count; sum++) {
        sb_fill(partials[sum] + made, leaves - made, 0);
        sb_halve(partials[sum], leaves, 1);
        sb_pairwise_add(&sums[sum], (double)partials[sum][0], true);
    }
}

static void find_sums(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    row_pass *pass = data;
    sb_pairwise sums[SB_MAX_SUMS];
    scratch buffers;
    (void)bad;
    open_scratch(&buffers);
    for (int sum = 0; sum < SB_MAX_SUMS; sum++) {
        sums[sum].count = 0;
    }
    for (int64_t chunk = begin; chunk < end; chunk += CHUNKS_AT_ONCE) {
        add_up_chunks(pass, chunk, sb_fewer(end - chunk, CHUNKS_AT_ONCE), &buffers, sums);
    }
    for (int sum = 0; sum < SB_MAX_SUMS; sum++) {
        pass->found[task][sum] = (sb_scalar)sb_pairwise_total(&sums[sum], true);
    }
}

static void emit_chunks(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const row_pass *pass = data;
    const row_batch *batch = pass->batch;
    scratch buffers;
    (void)task, (void)bad;
    open_scratch(&buffers);
    buffers.care = 1;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        sb_row_piece piece;
        find_piece(batch, pass->row, chunk * CHUNK, &buffers, &piece);
        emit_piece(batch, &piece, !keep_in_output(batch, &piece), &buffers);
    }
}

/* Returns the number of tasks. */
static size_t run_pass(const row_batch *batch, int row, sb_range_work *step, row_pass *pass) {
    const sb_job *job = batch->work->job;
    pass->batch = batch;
    pass->row = row;
    return batch->work->run_ranges(job, (job->columns - 1) / CHUNK + 1,
                                   batch->work->splits ? CHUNK : 0, step, pass);
}

static void find_row_peaks(row_batch *batch, int row, row_pass *pass) {
    const size_t tasks = run_pass(batch, row, find_peaks, pass);
    for (int i = 0; i < batch->work->entry->peaks; i++) {
        sb_scalar peak = -SB_INFINITY;
        for (size_t task = 0; task < tasks; task++) {
            peak = pass->found[task][i] > peak ? pass->found[task][i] : peak;
        }
        batch->lanes.peaks[i][row] = peak;
    }
}

/* The rows of a batch must come in order. */
static void sum_long_row(row_batch *batch, int row) {
    row_pass pass;
    if (row == 0 || batch->work->splits) {
        find_row_peaks(batch, row, &pass);
    }
    pass.looks_ahead = !batch->work->splits && row + 1 < batch->lanes.count;
    clear_peaks(pass.peaks_ahead);
    const size_t tasks = run_pass(batch, row, find_sums, &pass);
    for (int i = 0; pass.looks_ahead && i < batch->work->entry->peaks; i++) {
        batch->lanes.peaks[i][row + 1] = sb_peak_of(pass.peaks_ahead[i]);
    }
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
