/* Moves pieces of rows between their tensors and a kernel. */
#pragma once

#include "kernel/drivers/labels.h"

#include "entry.h"
#include "plugins/cpu/arrays/lines.h"
#include "plugins/cpu/arrays/products.h"
#include "plugins/cpu/tasks.h"

enum { CHUNK = 4096 / sizeof(sb_scalar), BUFFER_LENGTH = CHUNK + 4 * 16, WIDEST_GROUP = 128 };
enum { LOSSES, SHARES, TOTALS }; /* the sums across rows */

typedef struct {
    const sb_row_entry *entry;
    const sb_job *job;
    sb_range_runner *run_ranges;
    int span;    /* the space for a row in a chunk: a power of two */
    int group;   /* columns, as in drivers/rows.h */
    int at_once; /* rows in a chunk */
    int grain;   /* rows that stay with one thread */
    bool splits; /* threads share out each row, and not the rows */
    int stats;   /* the slot of row_stats */
    bool wanted[TOTALS];
    bool weights_only; /* a gradient needs the denominator first */
    sb_divisor divisor;
    double totals[TOTALS][SB_MAX_TASKS];
} row_work;

/* Neighbours along the loop's last axis. */
typedef struct {
    sb_row_batch lanes;
    sb_row_values weights, scales;
    uint32_t good, hidden; /* one bit for each row; see fate_of */
    const row_work *work;
    const int64_t *offsets, *strides; /* for each slot */
    /* All rows, a span apart, of each input and of the output, or NULL. */
    sb_scalar *input_sheets[SB_MAX_INPUTS], *output_sheet;
} SB_CACHE_ALIGNED row_batch;

typedef struct {
    sb_scalar kept[SB_MAX_KEPT][BUFFER_LENGTH], partials[SB_MAX_SUMS][BUFFER_LENGTH / 4 + 2 * 16];
    sb_scalar inputs[SB_MAX_INPUTS][BUFFER_LENGTH], results[BUFFER_LENGTH];
    sb_scalar shared[BUFFER_LENGTH], edges[BUFFER_LENGTH], at_edges[BUFFER_LENGTH];
    int64_t staged_column; /* the first of `shared` and `edges`, or -1 */
    int care;              /* see products.h */
} SB_CACHE_ALIGNED scratch;

static inline void open_scratch(scratch *buffers) {
    buffers->staged_column = -1;
    buffers->care = 0;
}

static inline sb_row_fate fate_of(const row_batch *batch, int row) {
    return batch->good >> row & 1     ? SB_ROW_GOOD
           : batch->hidden >> row & 1 ? SB_ROW_HIDDEN
                                      : SB_ROW_BAD;
}

static inline int64_t offset_of(const row_batch *batch, int slot, int row) {
    return batch->offsets[slot] + row * batch->strides[slot];
}

static inline int64_t piece_offset(const row_batch *batch, int slot, const sb_row_piece *piece) {
    return offset_of(batch, slot, piece->row) +
           piece->first_column * batch->work->job->operands[slot].last_stride;
}

/* Stages `count` entries of a tensor that all rows share, unless they are there. */
static const sb_scalar *shared_by_rows(const sb_job *job, int slot, const sb_row_piece *piece,
                                       int count, const scratch *buffers, sb_scalar *staged) {
    const sb_operand *operand = &job->operands[slot];
    if (slot != SB_NO_SLOT && buffers->staged_column != piece->first_column) {
        sb_stage_in(operand, piece->first_column * operand->last_stride, operand->last_stride,
                    count, staged);
        sb_fill(staged + count, 2 * SB_LANES, SB_INFINITY);
    }
    return slot == SB_NO_SLOT ? NULL : staged;
}

static inline void read_shared(const sb_job *job, sb_row_piece *piece, scratch *buffers) {
    piece->shared =
        shared_by_rows(job, job->rows.shared, piece, piece->count, buffers, buffers->shared);
    piece->edges =
        shared_by_rows(job, job->rows.edges, piece, piece->count + 1, buffers, buffers->edges);
    buffers->staged_column = piece->first_column;
}

/* Where in a chunk a row's arrays start. */
static inline ptrdiff_t place_of(const row_work *work, int row) {
    return (ptrdiff_t)(row & (work->at_once - 1)) * work->span;
}

SB_INLINE void find_piece(const row_batch *batch, int row, int64_t first_column, scratch *buffers,
                          sb_row_piece *piece) {
    const row_work *work = batch->work;
    piece->row = row;
    piece->count = sb_fewer(work->job->columns - first_column, CHUNK);
    piece->quarter = work->group / 4;
    piece->first_column = first_column;
    piece->fast_path = batch->lanes.fast_path >> row & 1;
    piece->at_edges = buffers->at_edges;
    for (int i = 0; i < SB_MAX_KEPT; i++) {
        piece->kept[i] = buffers->kept[i] + place_of(work, row);
    }
    for (int i = 0; i < SB_MAX_SUMS; i++) {
        piece->partials[i] = buffers->partials[i] + place_of(work, row) / 4;
    }
}

static const sb_scalar *input_of(const row_batch *batch, int input, const sb_row_piece *piece,
                                 scratch *buffers) {
    if (batch->input_sheets[input]) {
        return batch->input_sheets[input] + (ptrdiff_t)piece->row * batch->work->span;
    }
    const sb_operand *operand = &batch->work->job->operands[SB_SLOT_ARGS + input];
    const int64_t offset = piece_offset(batch, SB_SLOT_ARGS + input, piece);
    const int missing = -piece->count & (batch->work->group - 1);
    if (missing == 0 && sb_needs_no_staging(operand, operand->last_stride)) {
        return (const sb_scalar *)(operand->data + offset);
    }
    sb_scalar *staged = buffers->inputs[input] + place_of(batch->work, piece->row);
    sb_read_logits(operand->type, operand->data + offset, operand->last_stride, piece->count,
                   piece->count + missing, staged);
    return staged;
}

/* Gathers what a piece's terms are made from. Its output is the next to be needed, and the inputs
 * of the row that follows those in the chunk. */
SB_INLINE void read_piece(const row_batch *batch, sb_row_piece *piece, scratch *buffers) {
    const row_work *work = batch->work;
    const sb_job *job = work->job;
    const int inputs = work->entry->inputs, output = job->rows.per_column;
    for (int i = 0, slot = SB_SLOT_ARGS; i < inputs; i++, slot++) {
        piece->inputs[i] = input_of(batch, i, piece, buffers);
        piece->upcoming[i] = job->operands[slot].data + piece_offset(batch, slot, piece) +
                             work->at_once * batch->strides[slot];
    }
    piece->upcoming[inputs] = output == SB_NO_SLOT
                                  ? (const char *)buffers->results
                                  : job->operands[output].data + piece_offset(batch, output, piece);
    piece->upcoming_size = sb_type_size((sb_type)job->type);
    read_shared(job, piece, buffers);
}

/* Where a kernel can write a piece's results in the output or its sheet, or NULL. */
static inline sb_scalar *output_of(const row_batch *batch, const sb_row_piece *piece) {
    if (batch->output_sheet) {
        return batch->output_sheet + (ptrdiff_t)piece->row * batch->work->span;
    }
    const int slot = batch->work->job->rows.per_column;
    const sb_operand *output = &batch->work->job->operands[slot];
    return slot != SB_NO_SLOT && piece->count % SB_LANES == 0 &&
                   sb_takes_results(output, output->last_stride)
               ? (sb_scalar *)(output->data + piece_offset(batch, slot, piece))
               : NULL;
}

/* The result in the label's column. */
static inline sb_scalar at_label(const row_batch *batch, int row) {
    return sb_canonical_scalar(batch->lanes.factors[SB_AT_LABEL][row] * batch->scales[row]);
}

/* A good row's results but the label's, from the piece's kept values or anew from its inputs. */
static void make_results(const row_batch *batch, sb_row_piece *piece, bool anew, scratch *buffers,
                         sb_scalar *results) {
    const sb_row_entry *entry = batch->work->entry;
    piece->scale = buffers->care ? 1 : batch->scales[piece->row];
    if (anew) {
        read_piece(batch, piece, buffers);
    }
    (anew ? entry->emit_anew : entry->emit)(&batch->lanes, piece, results);
    if (buffers->care) {
        sb_scale_carefully(results, piece->count, batch->scales[piece->row]);
    }
    buffers->care = entry->inputs ? sb_sample_results(buffers->care, results, piece->count) : 0;
}

SB_INLINE void write_register(const sb_scalar *results, sb_scalar *target, int at, int lanes) {
    sb_store_some(target + at, lanes, sb_load(results + at));
}

/* The label's column is written last, since a load that spans two recent stores has to wait. */
static void emit_piece(const row_batch *batch, sb_row_piece *piece, bool anew, scratch *buffers) {
    const sb_job *job = batch->work->job;
    const sb_operand *output = &job->operands[job->rows.per_column];
    const int64_t offset = piece_offset(batch, job->rows.per_column, piece);
    sb_scalar *direct = output_of(batch, piece), *results = direct ? direct : buffers->results;
    int label = -1;
    if (fate_of(batch, piece->row) == SB_ROW_GOOD) {
        make_results(batch, piece, anew, buffers, results);
        label = batch->work->entry->labels < 0 ? -1 : sb_label_in(&batch->lanes, piece);
    } else {
        sb_fill(results, piece->count, sb_filler_for(fate_of(batch, piece->row)));
    }
    if (!direct && sb_takes_results(output, output->last_stride)) {
        direct = (sb_scalar *)(output->data + offset);
        SB_EACH_REGISTER(piece->count, write_register, results, direct);
    }
    if (label >= 0) {
        (direct ? direct : results)[label] = at_label(batch, piece->row);
    }
    if (!direct) {
        sb_stage_out(output, offset, output->last_stride, piece->count, results);
    }
}

/* Of a fast-path row, finish() heeds only the first few. */
static inline int sums_of(const row_batch *batch, int row) {
    const sb_row_entry *entry = batch->work->entry;
    const int on_fast_path = batch->lanes.one_sum >> row & 1 ? 1 : entry->fast_path_sums;
    return batch->lanes.fast_path >> row & 1 ? on_fast_path : entry->sums;
}

/* For each of the first `sums`, leaves a partial for every 4 columns of the span. */
static inline void add_up_piece(const row_batch *batch, const sb_row_piece *piece, int sums) {
    const row_work *work = batch->work;
    const int made = (((piece->count - 1) | (work->group - 1)) + 1) / 4;
    work->entry->add_up(&batch->lanes, piece);
    for (int sum = 0; sum < sums; sum++) {
        const int first = sum < sums_of(batch, piece->row) ? made : 0;
        sb_fill(piece->partials[sum] + first, work->span / 4 - first, 0);
    }
}
