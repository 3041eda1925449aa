/* The row driver. Rows are prepared in batches. As many as fit in a chunk are then summed,
 * finished and emitted while their terms are in the first-level cache; a longer row takes a pass
 * over its chunks for each of those steps. */
#include <samebits/drivers/loss.h>

#include "../entries.h"
#include "../tasks.h"
#include "../walk.h"
#include "row_sums.h"
#include "stage.h"

enum { CHUNK = 4096 / sizeof(sb_scalar), ROOM = CHUNK + 3 * 16 };

typedef struct {
    const sb_row_entry *entry;
    const sb_job *job;
    int span;    /* the room for a row in a chunk: a power of two */
    int at_once; /* rows in a chunk */
    double denominator;
    double totals[SB_MAX_TASKS];
} row_work;

typedef struct {
    sb_scalar terms[SB_MAX_SUMS][ROOM], partials[SB_MAX_SUMS][ROOM];
    sb_scalar inputs[SB_MAX_INPUTS][ROOM], edges[ROOM], at_edges[ROOM], results[ROOM];
    sb_row_values setups[SB_MAX_SETUP_FIELDS], sums[SB_MAX_SUMS], factors[SB_MAX_FACTORS];
    sb_row_values values, peaks;
    uint64_t args[SB_MAX_PARAMS][SB_ROW_BATCH];
    int64_t offsets[SB_ROW_BATCH][SB_MAX_SLOTS];
    int64_t staged_edges; /* the first column of `edges`, or -1 */
    sb_row_flags flags;
} __attribute__((aligned(64))) scratch;

static void prepare_batch(const row_work *work, sb_walk *walk, int rows, scratch *room) {
    const sb_job *job = work->job;
    const void *staged[SB_MAX_PARAMS];
    for (int row = 0; row < rows; row++, sb_walk_next(walk)) {
        memcpy(room->offsets[row], walk->offset, sizeof walk->offset);
    }
    for (int slot = SB_SLOT_ARGS; slot < job->slot_count; slot++) {
        const int param = slot - SB_SLOT_ARGS;
        const sb_operand *operand = &job->operands[slot];
        const bool wanted = operand->data && job->op->params[param]->role == SB_ROLE_PARAMETER;
        staged[param] = wanted ? room->args[param] : NULL;
        for (int row = 0; wanted && row < sb_round_up(rows, SB_LANES); row++) {
            /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a batch is never empty. */
            sb_stage_in(operand, room->offsets[row < rows ? row : 0][slot], 0, 1,
                        (char *)room->args[param] + (ptrdiff_t)row * sb_staged_size(operand));
        }
    }
    room->flags = work->entry->prepare(job, staged, rows, room->setups);
}

static const sb_scalar *input_of(const sb_job *job, int input, const sb_row_piece *piece,
                                 scratch *room) {
    const int slot = SB_SLOT_ARGS + input;
    const sb_operand *operand = &job->operands[slot];
    const int64_t stride = operand->last_stride;
    const int64_t offset = room->offsets[piece->row][slot] + piece->first_column * stride;
    if (piece->count % SB_LANES == 0 && sb_needs_no_staging(operand, stride)) {
        return (const sb_scalar *)(operand->data + offset);
    }
    sb_scalar *staged = room->inputs[input] + (piece->terms[0] - room->terms[0]);
    sb_store(staged + (ptrdiff_t)(piece->count - 1) / SB_LANES * SB_LANES, sb_const(0));
    sb_stage_in(operand, offset, stride, piece->count, staged);
    return staged;
}

static const sb_scalar *edges_of(const sb_job *job, const sb_row_piece *piece, scratch *room) {
    const sb_operand *edges = &job->operands[job->rows.edges];
    if (job->rows.edges == SB_NO_SLOT) {
        return NULL;
    }
    if (room->staged_edges != piece->first_column) {
        room->staged_edges = piece->first_column;
        sb_stage_in(edges, piece->first_column * edges->last_stride, edges->last_stride,
                    piece->count + 1, room->edges);
        for (int i = 1; i <= 2 * SB_LANES; i++) {
            room->edges[piece->count + i] = SB_INFINITY;
        }
    }
    return room->edges;
}

SB_INLINE void find_piece(const row_work *work, int row, int64_t first_column, scratch *room,
                          sb_row_piece *piece) {
    piece->row = row;
    piece->count = sb_fewer(work->job->columns - first_column, CHUNK);
    piece->first_column = first_column;
    piece->at_edges = room->at_edges;
    piece->peak = 0;
    for (int i = 0; i < SB_MAX_SUMS; i++) {
        piece->terms[i] = room->terms[i] + (ptrdiff_t)(row & (work->at_once - 1)) * work->span;
    }
}

/* Where a slot's elements lie `ahead` columns past a piece's, if rows follow one another. */
static const sb_scalar *upcoming(const sb_job *job, int slot, const sb_row_piece *piece, int ahead,
                                 const scratch *room) {
    const sb_operand *operand = &job->operands[slot];
    const int64_t offset =
        room->offsets[piece->row][slot] + (piece->first_column + ahead) * operand->last_stride;
    return slot == SB_NO_SLOT ? room->results : (const sb_scalar *)(operand->data + offset);
}

/* Gathers what a piece's terms are made from. A row of one piece finds its peak here. */
SB_INLINE void read_piece(const row_work *work, sb_row_piece *piece, scratch *room) {
    const sb_row_entry *entry = work->entry;
    for (int i = 0; i < entry->inputs; i++) {
        piece->inputs[i] = input_of(work->job, i, piece, room);
        piece->upcoming_inputs[i] = upcoming(work->job, SB_SLOT_ARGS + i, piece, CHUNK, room);
    }
    piece->upcoming_output = upcoming(work->job, work->job->rows.per_column, piece, 0, room);
    piece->edges = edges_of(work->job, piece, room);
    if (entry->peak && entry->inputs > 0) {
        piece->peak = work->job->columns > CHUNK
                          ? room->peaks[piece->row]
                          : sb_raise_peak(-SB_INFINITY, piece->inputs[0], piece->count);
    }
    piece->tame = !piece->edges && room->flags.tame >> piece->row & 1;
}

static void add_up(const row_work *work, sb_row_piece *piece, scratch *room) {
    read_piece(work, piece, room);
    work->entry->add_up(room->setups, piece);
}

static void sum_short_rows(const row_work *work, int first, int rows, scratch *room) {
    const int partials = work->span < SB_GROUP ? SB_PARTIALS : work->span / 4;
    sb_row_piece pieces[SB_ROW_BATCH];
    /* Step by step over all rows, so that one row's waiting overlaps the next one's work. */
    for (int i = 0; i < rows; i++) {
        find_piece(work, first + i, 0, room, &pieces[i]);
        read_piece(work, &pieces[i], room);
    }
    for (int i = 0; i < rows; i++) {
        work->entry->add_up(room->setups, &pieces[i]);
    }
    for (int sum = 0; sum < work->entry->sums; sum++) {
        for (int i = 0; i < rows; i++) {
            sb_make_partials(pieces[i].terms[sum], pieces[i].count, work->span,
                             room->partials[sum] + (ptrdiff_t)i * partials);
        }
        sb_halve(room->partials[sum], rows * partials, rows);
        for (int i = 0; i < rows; i++) {
            room->sums[sum][first + i] = room->partials[sum][i];
        }
    }
}

static void sum_long_row(const row_work *work, int row, scratch *room) {
    const sb_job *job = work->job;
    sb_pairwise sums[SB_MAX_SUMS];
    room->peaks[row] = -SB_INFINITY;
    for (int64_t column = 0; work->entry->peak && column < job->columns; column += CHUNK) {
        sb_row_piece piece;
        find_piece(work, row, column, room, &piece);
        room->peaks[row] =
            sb_raise_peak(room->peaks[row], input_of(job, 0, &piece, room), piece.count);
    }
    for (int sum = 0; sum < SB_MAX_SUMS; sum++) {
        sums[sum].count = 0;
    }
    for (int64_t column = 0; column < job->columns; column += CHUNK) {
        sb_row_piece piece;
        find_piece(work, row, column, room, &piece);
        add_up(work, &piece, room);
        for (int sum = 0; sum < work->entry->sums; sum++) {
            sb_make_partials(piece.terms[sum], piece.count, CHUNK, room->partials[sum]);
            sb_halve(room->partials[sum], CHUNK / 4, 1);
            sb_pairwise_add(&sums[sum], (double)room->partials[sum][0], true);
        }
    }
    for (int sum = 0; sum < work->entry->sums; sum++) {
        room->sums[sum][row] = (sb_scalar)sb_pairwise_total(&sums[sum], true);
    }
}

static void emit_row(const row_work *work, int row, sb_row_fate fate, sb_scalar scale,
                     scratch *room) {
    const sb_job *job = work->job;
    const sb_operand *output = &job->operands[job->rows.per_column];
    const int64_t stride = output->last_stride;
    for (int64_t column = 0; column < job->columns; column += CHUNK) {
        sb_row_piece piece;
        find_piece(work, row, column, room, &piece);
        const int64_t offset = room->offsets[row][job->rows.per_column] + column * stride;
        const bool direct = piece.count % SB_LANES == 0 && sb_takes_results(output, stride);
        sb_scalar *results = direct ? (sb_scalar *)(output->data + offset) : room->results;
        if (fate != SB_ROW_GOOD) {
            for (int at = 0; at < piece.count; at += SB_LANES) {
                sb_store(results + at, sb_splat(sb_filler_for(fate)));
            }
        } else {
            if (job->columns > CHUNK) {
                add_up(work, &piece, room);
            }
            work->entry->emit(room->factors, &piece, scale, results);
        }
        if (!direct) {
            sb_stage_out(output, offset, stride, piece.count, results);
        }
    }
}

static void write_row(const row_work *work, int row, scratch *room, sb_pairwise *total,
                      sb_tally *bad) {
    const sb_job *job = work->job;
    const sb_row_slots slots = job->rows;
    const int64_t *offsets = room->offsets[row];
    const sb_scalar weight = sb_row_factor(&job->operands[slots.weights], offsets[slots.weights]);
    const sb_scalar upstream =
        sb_row_factor(&job->operands[slots.upstream], offsets[slots.upstream]);
    const sb_scalar scale = sb_gradient_scale(weight, upstream, work->denominator);
    const sb_row_fate fate =
        sb_fate_of(room->flags.valid >> row & 1, room->values[row], weight, scale);
    const sb_scalar value = sb_weighted(fate, room->values[row], weight);
    sb_tally_add(bad, fate == SB_ROW_BAD, offsets[SB_SLOT_INDEX]);
    if (slots.per_column != SB_NO_SLOT) {
        emit_row(work, row, fate, scale, room);
    }
    if (job->reduction != SB_REDUCE_NONE) {
        sb_pairwise_add(total, (double)value, false);
    } else if (slots.per_row != SB_NO_SLOT) {
        sb_write_scalar(&job->operands[slots.per_row], offsets[slots.per_row], value);
    }
}

static void run_row_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    row_work *work = data;
    scratch room;
    sb_pairwise total;
    sb_walk walk;
    total.count = 0;
    room.staged_edges = -1;
    memset(room.sums, 0, sizeof room.sums);
    sb_walk_start(&walk, work->job, 1, begin);
    for (; begin < end; begin += SB_ROW_BATCH) {
        const int batch = sb_fewer(end - begin, SB_ROW_BATCH);
        prepare_batch(work, &walk, batch, &room);
        for (int first = 0; first < batch; first += work->at_once) {
            const int rows = sb_fewer(batch - first, work->at_once);
            if (work->job->columns > CHUNK) {
                sum_long_row(work, first, &room);
            } else {
                sum_short_rows(work, first, rows, &room);
            }
            work->entry->finish(room.setups, room.sums, first, first + rows, room.values,
                                room.factors);
            for (int row = first; row < first + rows; row++) {
                write_row(work, row, &room, &total, bad);
            }
        }
    }
    work->totals[task] = sb_pairwise_total(&total, false);
}

static void sum_weights(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    row_work *work = data;
    const sb_job *job = work->job;
    const int slot = job->rows.weights;
    sb_pairwise total;
    sb_walk walk;
    (void)bad;
    total.count = 0;
    for (sb_walk_start(&walk, job, 1, begin); begin < end; begin++, sb_walk_next(&walk)) {
        const sb_scalar weight = sb_row_factor(&job->operands[slot], walk.offset[slot]);
        sb_pairwise_add(&total, sb_denominator_term(job->reduction, weight), false);
    }
    work->totals[task] = sb_pairwise_total(&total, false);
}

static double sum_over_rows(row_work *work, int64_t row_size, sb_range_work *add) {
    const size_t tasks = sb_run_ranges(work->job, work->job->loop->count, row_size, add, work);
    sb_pairwise total;
    total.count = 0;
    for (size_t task = 0; task < tasks; task++) {
        sb_pairwise_add(&total, work->totals[task], false);
    }
    return sb_pairwise_total(&total, false);
}

static sb_code run_rows(const void *entry, const sb_job *job) {
    row_work work;
    work.entry = entry;
    work.job = job;
    for (work.span = SB_PARTIALS; work.span < job->columns && work.span < CHUNK;) {
        work.span *= 2;
    }
    work.at_once = sb_fewer(CHUNK / work.span, SB_ROW_BATCH);
    work.denominator = sb_divides_by_weights(job) ? sum_over_rows(&work, 4, sum_weights)
                                                  : sb_plain_denominator(job);
    const double total = sum_over_rows(&work, job->columns + SB_PARTIALS, run_row_range);
    if (job->reduction != SB_REDUCE_NONE) {
        sb_write_scalar(&job->operands[job->rows.per_row], 0,
                        sb_reduced_loss(total, work.denominator));
    }
    return SB_OK;
}

SB_REGISTER_DRIVER(SB_FORM_ROWS, run_rows);
