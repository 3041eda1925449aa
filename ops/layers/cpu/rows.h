/* Sweeps over rows on the CPU. Short rows take each step together, which spreads the cost of
 * finding them, and lets one go on while another waits for its last fold. */
#pragma once

#include "folds.h"
#include "plugins/cpu/walk.h"
#include "tiles.h"

/* The most rows of a batch, and the columns that they may have in all. */
enum { BATCH_ROWS = 16, BATCH_COLUMNS = 2048 / INPUTS };

typedef struct {
    sb_row first;
    int rows;
    row_tile tile; /* the one that is open */
    task_room *room;
} row_batch;

/* A row of one tile has it open throughout. */
SB_INLINE row_tile tile_at(row_batch *batch, int row, int64_t first, int tensors) {
    if (batch->first.columns > SB_ROW_TILE) {
        open_tile(&batch->first, 1, first, tensors, batch->room, &batch->tile);
    }
    return tile_in_row(&batch->tile, tensors, row);
}

/* A peak and counts have no order, so they stay in registers. */
SB_INLINE void sweep_in_any_order(int number, row_batch *batch, int row, const row_state *state,
                                  sb_totals *totals) {
    const int kind = kind_of(number);
    totals->reals[0] = sb_no_term(kind);
    totals->counts[0] = totals->counts[1] = 0;
    for (int64_t first = 0; first < batch->first.columns; first += SB_ROW_TILE) {
        const row_tile tile = tile_at(batch, row, first, SWEPT_TENSORS);
        sb_real own[] = {sb_no_term(kind), sb_no_term(kind)};
        SB_EACH_REGISTER(tile.count, sweep_register, number, state, &tile, own);
        if (kind == SB_PEAK) {
            totals->reals[0] = sb_max(fold_lanes(kind, own[0]), totals->reals[0]) + 0;
        } else {
            totals->counts[0] += sb_count_in(fold_lanes(kind, own[0]));
            totals->counts[1] += sb_count_in(fold_lanes(kind, own[1]));
        }
    }
}

/* Stores a register's terms among the first half's, or adds them to those. */
SB_INLINE void fold_register(int number, const row_state *state, const row_tile *tile,
                             task_room *room, int half, bool adds, int at, int lanes) {
    const int term_count = sb_terms_of(kind_of(number));
    sb_real sums[2];
    SB_UNROLL
    for (int i = 0; i < term_count; i++) { /* the compiler need not add -0 */
        sums[i] = adds ? sb_load(room->halves[i] + (at & (half - 1))) : sb_const(-0.0);
    }
    sweep_register(number, state, tile, sums, at, lanes);
    SB_UNROLL
    for (int i = 0; i < term_count; i++) {
        sb_store(room->halves[i] + (adds ? at & (half - 1) : at), sums[i]);
    }
}

/* Folds a tile once, to `half` sums. It is read from left to right, as a CPU's prefetcher expects.
 */
SB_INLINE void fold_tile(int number, const row_state *state, const row_tile *tile, task_room *room,
                         int half) {
    const int whole = tile->count & -SB_LANES;
    int at = 0;
    for (const int end = sb_fewer(whole, half); at < end; at += SB_LANES) {
        fold_register(number, state, tile, room, half, false, at, SB_LANES);
    }
    for (int i = 0; at < half && i < sb_terms_of(kind_of(number)); i++) {
        sb_fill(room->halves[i] + at, half - at, 0);
    }
    for (; at < whole; at += SB_LANES) {
        fold_register(number, state, tile, room, half, true, at, SB_LANES);
    }
    if (whole < tile->count) {
        fold_register(number, state, tile, room, half, true, at, tile->count - whole);
    }
}

/* Folds a long row's tile for the second time, and adds it to those before it. */
static void join_tile(const sb_scalar *halves, bool is_first, sb_scalar *sums) {
    for (int at = 0; at < SB_ROW_TILE / 4; at += SB_LANES) {
        const sb_real own = sb_load(halves + at) + sb_load(halves + SB_ROW_TILE / 4 + at);
        sb_store(sums + at, is_first ? own : sb_load(sums + at) + own);
    }
}

/* Folding the zeros past a short row would change nothing. */
SB_INLINE void sweep_sums(int number, row_batch *batch, int row, const row_state *state,
                          sb_totals *totals) {
    enum { SHORTEST = 4 * SB_LANES };
    task_room *room = batch->room;
    const int term_count = sb_terms_of(kind_of(number));
    const int64_t columns = batch->first.columns;
    const bool is_long = columns > SB_ROW_TILE;
    const int span = sb_fewer(columns > SHORTEST ? columns : SHORTEST, SB_ROW_TILE);
    const int half = 1 << (31 - __builtin_clz((unsigned)span - 1));
    int64_t first = 0;
    do {
        const row_tile tile = tile_at(batch, row, first, SWEPT_TENSORS);
        fold_tile(number, state, &tile, room, half);
        for (int i = 0; is_long && i < term_count; i++) {
            join_tile(room->halves[i], first == 0, room->of_tiles[i]);
        }
    } while ((first += SB_ROW_TILE) < columns);
    SB_UNROLL
    for (int i = 0; i < term_count; i++) {
        totals->reals[i] =
            fold_sums(is_long ? room->of_tiles[i] : room->halves[i], is_long ? half / 2 : half) + 0;
    }
}

SB_INLINE void sweep_batch(int number, row_batch *batch, row_state *states, bool is_set) {
    sb_totals totals[BATCH_ROWS];
    for (int row = 0; row < batch->rows; row++) {
        const row_state state = with_flag(states[row], is_set);
        if (sb_is_ordered(kind_of(number))) {
            sweep_sums(number, batch, row, &state, &totals[row]);
        } else {
            sweep_in_any_order(number, batch, row, &state, &totals[row]);
        }
    }
    for (int row = 0; row < batch->rows; row++) {
        conclude(number, &states[row], &totals[row]);
    }
}

SB_INLINE void write_row(row_batch *batch, int row, const row_state state) {
    const sb_operand *output = &batch->first.operands[SB_SLOT_OUTPUT];
    const bool direct = sb_is_plain_line(output->type, output->last_stride);
    for (int64_t first = 0; first < batch->first.columns; first += SB_ROW_TILE) {
        const row_tile tile = tile_at(batch, row, first, TENSORS);
        sb_scalar *results = direct ? (sb_scalar *)tile.output : tile.kept;
        if (KEEPS && batch->first.columns <= SB_ROW_TILE) {
            SB_EACH_REGISTER(tile.count, write_register, &state, &tile, true, results);
        } else {
            SB_EACH_REGISTER(tile.count, write_register, &state, &tile, false, results);
        }
        if (!direct) {
            sb_write_line(output->type, tile.output, output->last_stride, tile.count, results);
        }
    }
}

SB_INLINE void run_batch(row_batch *batch, bool is_set) {
    row_state states[BATCH_ROWS];
    sb_row row = batch->first;
    if (row.columns <= SB_ROW_TILE) {
        open_tile(&row, batch->rows, 0, TENSORS, batch->room, &batch->tile);
    }
    for (row.further = 0; row.further < batch->rows; row.further++) {
        start(&row, &states[row.further]);
    }
    SB_UNROLL
    for (int number = 0; number < SWEEPS; number++) {
        sweep_batch(number, batch, states, is_set);
    }
    for (row.further = 0; row.further < batch->rows; row.further++) {
        write_row(batch, (int)row.further, with_flag(states[row.further], is_set));
        save(&row, &states[row.further]);
    }
}

static void run_rows(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_job *job = data;
    const int axis = job->loop->run_axis;
    const sb_axis *along = &job->loop->axes[axis];
    const int64_t columns = job->inner[SB_SLOT_OUTPUT].extents[0];
    const int most = sb_fewer(1 + BATCH_COLUMNS / (columns + 1), BATCH_ROWS);
    task_room room;
    sb_walk walk;
    row_batch batch = {{job->operands, walk.offset, columns, along->stride}, .room = &room};
    (void)task, (void)bad;
    open_room(job->operands, columns, &room);
    for (sb_walk_start(&walk, job, 1, begin); begin < end; begin += batch.rows) {
        batch.rows = sb_fewer(end - begin, sb_fewer(along->extent - walk.position[axis], most));
        if (main_flag(&batch.first)) {
            run_batch(&batch, true);
        } else {
            run_batch(&batch, false);
        }
        walk.piece = batch.rows;
        sb_walk_next(&walk);
    }
}

static size_t workspace_size(const sb_job *job) {
    (void)job;
    return 0;
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    enum { ROW_COST = 32 };
    run_ranges(job, job->loop->count, job->inner[SB_SLOT_OUTPUT].extents[0] + ROW_COST, run_rows,
               (void *)job);
    return SB_OK;
}
