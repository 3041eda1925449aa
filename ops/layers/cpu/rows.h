/* Sweeps over rows on the CPU, one row after another. */
#pragma once

#include "folds.h"
#include "plugins/cpu/walk.h"
#include "tiles.h"

/* What a task knows of its current row. */
typedef struct {
    sb_row row;
    const sb_axis *next;
    row_state state;
    task_room *room;
} row_work;

/* A peak and counts have no order, so they stay in registers. */
SB_INLINE sb_totals sweep_in_any_order(int number, const row_work *work) {
    const int kind = kind_of(number);
    sb_totals totals = {{sb_no_term(kind)}, {0, 0}};
    for (int64_t first = 0; first < work->row.columns; first += SB_ROW_TILE) {
        const row_tile tile = open_tile(&work->row, work->next, first, SWEPT_TENSORS, work->room);
        sb_real own[] = {sb_no_term(kind), sb_no_term(kind)};
        SB_EACH_REGISTER(tile.count, sweep_register, number, &work->state, &tile, work->room, own);
        if (kind == SB_PEAK) {
            totals.reals[0] = sb_max(fold_lanes(kind, own[0]), totals.reals[0]) + 0;
        } else {
            totals.counts[0] += sb_count_in(fold_lanes(kind, own[0]));
            totals.counts[1] += sb_count_in(fold_lanes(kind, own[1]));
        }
    }
    return totals;
}

/* Stores the sums of `count` whole registers, which lie `half` apart. */
SB_INLINE void store_half(int number, const row_work *work, const row_tile *tile, int at, int half,
                          int count) {
    sb_real sums[] = {sb_const(-0.0), sb_const(-0.0)}; /* which the compiler need not add */
    SB_UNROLL
    for (int i = 0; i < count; i++) {
        sweep_register(number, &work->state, tile, work->room, sums, at + i * half, SB_LANES);
    }
    sb_store(work->room->halves[0] + at, sums[0]);
    if (kind_of(number) == SB_TWO_SUMS) {
        sb_store(work->room->halves[1] + at, sums[1]);
    }
}

/* Folds a tile once, to `half` sums. */
SB_INLINE void fold_tile(int number, const row_work *work, int64_t first, int half) {
    const row_tile tile = open_tile(&work->row, work->next, first, SWEPT_TENSORS, work->room);
    const int whole = tile.count / SB_LANES * SB_LANES;
    int at = 0;
    for (; at < whole - half; at += SB_LANES) {
        store_half(number, work, &tile, at, half, 2);
    }
    for (const int end = sb_fewer(whole, half); at < end; at += SB_LANES) {
        store_half(number, work, &tile, at, half, 1);
    }
    for (; at < half; at += SB_LANES) {
        store_half(number, work, &tile, at, half, 0);
    }
    if (whole < tile.count) {
        sb_real sums[] = {sb_const(-0.0), sb_const(-0.0)};
        sweep_register(number, &work->state, &tile, work->room, sums, whole, tile.count - whole);
        for (int i = 0; i < sb_terms_of(kind_of(number)); i++) {
            sb_scalar *mate = work->room->halves[i] + (whole & (half - 1));
            sb_store(mate, sb_load(mate) + sums[i]);
        }
    }
}

/* Folding the zeros past a short row would change nothing. */
SB_INLINE sb_totals sweep_sums(int number, const row_work *work) {
    enum { QUARTER = SB_ROW_TILE / 4 };
    const int term_count = sb_terms_of(kind_of(number));
    const int64_t columns = work->row.columns;
    const bool is_long = columns > SB_ROW_TILE;
    const int span =
        sb_fewer(columns > (int64_t)4 * SB_LANES ? columns : (int64_t)4 * SB_LANES, SB_ROW_TILE);
    const int half = 1 << (31 - __builtin_clz((unsigned)span - 1));
    int64_t first = 0;
    do {
        fold_tile(number, work, first, half);
        for (int i = 0; is_long && i < term_count; i++) {
            const sb_scalar *halves = work->room->halves[i];
            sb_scalar *sums = work->room->of_tiles[i];
            for (int at = 0; at < QUARTER; at += SB_LANES) {
                const sb_real own = sb_load(halves + at) + sb_load(halves + QUARTER + at);
                sb_store(sums + at, first > 0 ? sb_load(sums + at) + own : own);
            }
        }
    } while ((first += SB_ROW_TILE) < columns);
    sb_totals totals = {0};
    SB_UNROLL
    for (int i = 0; i < term_count; i++) {
        totals.reals[i] = fold_sums(is_long ? work->room->of_tiles[i] : work->room->halves[i],
                                    is_long ? QUARTER : half) +
                          0;
    }
    return totals;
}

SB_INLINE void write_row(const row_work *work) {
    const sb_row *row = &work->row;
    const sb_operand *output = &row->operands[SB_SLOT_OUTPUT];
    const bool direct = sb_is_plain_line(output->type, output->last_stride);
    for (int64_t first = 0; first < row->columns; first += SB_ROW_TILE) {
        const row_tile tile = open_tile(row, work->next, first, TENSORS, work->room);
        char *to = output->data + row->offsets[SB_SLOT_OUTPUT] + first * output->last_stride;
        sb_scalar *results = direct ? (sb_scalar *)to : work->room->kept;
        if (KEEPS && row->columns <= SB_ROW_TILE) {
            SB_EACH_REGISTER(tile.count, write_register, &work->state, &tile, work->room->kept,
                             results);
        } else {
            SB_EACH_REGISTER(tile.count, write_register, &work->state, &tile, NULL, results);
        }
        if (!direct) {
            sb_write_line(output->type, to, output->last_stride, tile.count, results);
        }
    }
}

static void run_rows(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_job *job = data;
    task_room room;
    sb_walk walk;
    row_work work = {{job->operands, walk.offset, job->inner[SB_SLOT_OUTPUT].extents[0]},
                     &job->loop->axes[job->loop->rank - 1],
                     .room = &room};
    (void)task, (void)bad;
    open_room(job->operands, work.row.columns, &room);
    for (sb_walk_start(&walk, job, 1, begin); begin < end; begin++, sb_walk_next(&walk)) {
        start(&work.row, &work.state);
        SB_UNROLL
        for (int number = 0; number < SWEEPS; number++) {
            const sb_totals totals = sb_is_ordered(kind_of(number))
                                         ? sweep_sums(number, &work)
                                         : sweep_in_any_order(number, &work);
            conclude(number, &work.state, &totals);
        }
        write_row(&work);
        save(&work.row, &work.state);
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
