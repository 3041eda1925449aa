/* Sweeps over rows on the CPU. A register holds neighbouring columns. */
#pragma once

#include "../row.h"
#include "plugins/cpu/arrays/lines.h"
#include "plugins/cpu/walk.h"

enum { TENSORS = INPUTS + EXTRAS, SWEEPS = (int)SECOND_SWEEP == SB_NO_SWEEP ? 1 : 2 };

/* A task's arrays. A tile that is still staged, such as the weights, is not converted again. */
typedef struct {
    SB_CACHE_ALIGNED sb_scalar staged[TENSORS][SB_ROW_TILE], kept[SB_ROW_TILE];
    SB_CACHE_ALIGNED sb_scalar partials[2][SB_ROW_TILE / 4];
    const char *staged_from[TENSORS];
    int staged_count[TENSORS];
} task_room;

typedef struct {
    const sb_scalar *lines[TENSORS];
    int index_masks[TENSORS]; /* 0 for a missing extra, whose line is one register */
    int count;
} row_tile;

_Static_assert(!KEEPS || INPUTS == 1, "there is room to keep one value");

SB_INLINE row_tile open_tile(const sb_row *row, int64_t first, int tensors, task_room *room) {
    row_tile tile;
    tile.count = sb_fewer(row->columns - first, SB_ROW_TILE);
    SB_UNROLL
    for (int i = 0; i < tensors; i++) {
        const int slot = SB_SLOT_ARGS + (i < INPUTS ? i : FIRST_EXTRA + i - INPUTS);
        const sb_operand *operand = &row->operands[slot];
        tile.lines[i] = room->staged[i];
        tile.index_masks[i] = i < INPUTS || operand->data ? -1 : 0;
        if (!tile.index_masks[i]) {
            continue;
        }
        const int64_t stride = operand->last_stride;
        const char *from = operand->data + row->offsets[slot] + first * stride;
        if (from != room->staged_from[i] || tile.count != room->staged_count[i]) {
            tile.lines[i] = sb_line_at(operand->type, from, stride, tile.count, room->staged[i]);
            room->staged_from[i] = tile.lines[i] == room->staged[i] ? from : NULL;
            room->staged_count[i] = tile.count;
        }
    }
    return tile;
}

/* A register of columns as the first `sweeps` leave it, with the terms of the last of those. */
SB_INLINE void values_at(const row_state *state, const row_tile *tile, int at, int tensors,
                         int sweeps, sb_real values[TENSORS], sb_real terms[2]) {
    SB_UNROLL
    for (int i = 0; i < tensors; i++) {
        values[i] = sb_load(tile->lines[i] + (at & tile->index_masks[i]));
    }
    take(state, values, values + INPUTS);
    SB_UNROLL
    for (int number = 0; number < sweeps; number++) {
        sweep(number, state, values, terms);
    }
}

SB_INLINE int kind_of(int number) {
    return number == 0 ? (int)FIRST_SWEEP : (int)SECOND_SWEEP;
}

enum { SWEPT_TENSORS = EXTRAS_COME_LAST ? (int)INPUTS : (int)TENSORS };

/* Meanwhile, the last sweep fetches the `upcoming` output and inputs into the cache. */
SB_INLINE void terms_at(int number, const row_state *state, const row_tile *tile, int at,
                        const char *const *upcoming, task_room *room, sb_real terms[2]) {
    const sb_real none = sb_no_term(kind_of(number));
    sb_real values[TENSORS];
    terms[0] = terms[1] = none;
    if (at >= tile->count) {
        return;
    }
    values_at(state, tile, at, SWEPT_TENSORS, number + 1, values, terms);
    if (number == SWEEPS - 1) {
        SB_UNROLL
        for (int i = 0; i <= INPUTS; i++) {
            __builtin_prefetch(upcoming[i] + (size_t)at * sizeof(sb_scalar), 0, 2);
        }
        if (KEEPS) {
            sb_store(room->kept + at, values[0]);
        }
    }
    if (__builtin_expect(at + SB_LANES > tile->count, 0)) {
        const sb_mask live = sb_count_from((sb_scalar)at) < (sb_scalar)tile->count;
        terms[0] = sb_select(live, terms[0], none);
        terms[1] = sb_select(live, terms[1], none);
    }
}

/* Folds a tile twice, to `quarter` partial results, and joins those to the earlier tiles'. */
SB_INLINE void fold_tile(int number, const row_state *state, const row_tile *tile, int quarter,
                         bool joins, const char *const *upcoming, task_room *room) {
    const int kind = kind_of(number), term_count = sb_terms_of(kind);
    for (int at = 0; at < quarter; at += SB_LANES) {
        sb_real terms[4][2];
        SB_UNROLL
        for (int part = 0; part < 4; part++) {
            terms_at(number, state, tile, at + part * quarter, upcoming, room, terms[part]);
        }
        SB_UNROLL
        for (int i = 0; i < term_count; i++) {
            const sb_real own = sb_combine(kind, sb_combine(kind, terms[0][i], terms[2][i]),
                                           sb_combine(kind, terms[1][i], terms[3][i]));
            sb_scalar *partial = room->partials[i] + at;
            sb_store(partial, joins ? sb_combine(kind, sb_load(partial), own) : own);
        }
    }
}

/* Each lane's partner `d` lanes away. */
#define PARTNERS2(first, d) (first) ^ (d), ((first) + 1) ^ (d)
#define PARTNERS4(first, d) PARTNERS2(first, d), PARTNERS2((first) + 2, d)
#define PARTNERS8(first, d) PARTNERS4(first, d), PARTNERS4((first) + 4, d)
#define PARTNERS16(first, d) PARTNERS8(first, d), PARTNERS8((first) + 8, d)

/* Folds `count` partial results down to one, which every lane gets. */
SB_INLINE sb_real fold_partials(int kind, sb_scalar *partials, int count) {
    for (int half = count / 2; half >= SB_LANES; half /= 2) {
        for (int at = 0; at < half; at += SB_LANES) {
            sb_store(partials + at,
                     sb_combine(kind, sb_load(partials + at), sb_load(partials + half + at)));
        }
    }
    sb_real x = sb_load(partials);
#if SB_LANES == 16
#define PARTNERS PARTNERS16
    x = sb_combine(kind, x, __builtin_shufflevector(x, x, PARTNERS(0, 8)));
#elif SB_LANES == 8
#define PARTNERS PARTNERS8
#elif SB_LANES == 4
#define PARTNERS PARTNERS4
#else
#define PARTNERS PARTNERS2
#endif
#if SB_LANES >= 8
    x = sb_combine(kind, x, __builtin_shufflevector(x, x, PARTNERS(0, 4)));
#endif
#if SB_LANES >= 4
    x = sb_combine(kind, x, __builtin_shufflevector(x, x, PARTNERS(0, 2)));
#endif
#if SB_LANES >= 2
    x = sb_combine(kind, x, __builtin_shufflevector(x, x, PARTNERS(0, 1)));
#endif
    return x;
}

/* For a prefetch alone, so it may lie outside the tensor. */
SB_INLINE const char *address_of(const sb_row *row, int slot, int64_t column, int64_t further) {
    const sb_operand *operand = &row->operands[slot];
    const int64_t offset = row->offsets[slot] + column * operand->last_stride + further;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (const char *)((uintptr_t)operand->data + (uintptr_t)offset);
}

/* `next` leads to the next row. Folding the zeros of a short tile would change nothing. */
SB_INLINE void sweep_row(int number, const sb_row *row, const sb_axis *next, row_state *state,
                         task_room *room) {
    const int kind = kind_of(number);
    int quarter = SB_LANES;
    while (quarter < SB_ROW_TILE / 4 && 4 * (int64_t)quarter < row->columns) {
        quarter *= 2;
    }
    sb_totals totals = {0};
    for (int64_t first = 0; first < row->columns; first += SB_ROW_TILE) {
        const row_tile tile = open_tile(row, first, SWEPT_TENSORS, room);
        const char *upcoming[INPUTS + 1] = {address_of(row, SB_SLOT_OUTPUT, first, 0)};
        SB_UNROLL
        for (int i = 0; i < INPUTS; i++) {
            upcoming[i + 1] =
                address_of(row, SB_SLOT_ARGS + i, first, next->stride[SB_SLOT_ARGS + i]);
        }
        fold_tile(number, state, &tile, quarter, first > 0 && kind != SB_TWO_COUNTS, upcoming,
                  room);
        if (kind == SB_TWO_COUNTS) {
            totals.counts[0] += sb_count_in(fold_partials(kind, room->partials[0], quarter));
            totals.counts[1] += sb_count_in(fold_partials(kind, room->partials[1], quarter));
        }
    }
    const int reals = kind == SB_TWO_COUNTS ? 0 : sb_terms_of(kind);
    SB_UNROLL
    for (int i = 0; i < reals; i++) {
        totals.reals[i] = row->columns > 0 ? fold_partials(kind, room->partials[i], quarter) + 0
                                           : sb_no_term(kind);
    }
    conclude(number, state, &totals);
}

SB_INLINE void write_row(const sb_row *row, const row_state *state, task_room *room) {
    const sb_operand *output = &row->operands[SB_SLOT_OUTPUT];
    const bool is_kept = KEEPS && !EXTRAS_COME_LAST && row->columns <= SB_ROW_TILE;
    for (int64_t first = 0; first < row->columns; first += SB_ROW_TILE) {
        const row_tile tile = open_tile(row, first, TENSORS, room);
        char *to = output->data + row->offsets[SB_SLOT_OUTPUT] + first * output->last_stride;
        const bool direct = sb_is_plain_line(output->type, output->last_stride, tile.count);
        sb_scalar *results = direct ? (sb_scalar *)to : room->kept;
        for (int at = 0; at < tile.count; at += SB_LANES) {
            sb_real values[TENSORS], terms[2];
            if (is_kept) {
                values[0] = sb_load(room->kept + at);
            } else {
                values_at(state, &tile, at, TENSORS, SWEEPS, values, terms);
            }
            sb_store(results + at, sb_canonical(emit(state, values, values + INPUTS)));
        }
        if (!direct) {
            sb_write_line(output->type, to, output->last_stride, tile.count, results);
        }
    }
}

static void run_rows(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const sb_job *job = data;
    const sb_axis *next = &job->loop->axes[job->loop->rank - 1];
    task_room room;
    sb_walk walk;
    (void)task, (void)bad;
    for (int i = 0; i < TENSORS; i++) {
        room.staged_from[i] = NULL;
        sb_fill(room.staged[i], 1, i < INPUTS ? 0 : missing_extra(i - INPUTS));
    }
    const sb_row row = {job->operands, walk.offset, job->inner[SB_SLOT_OUTPUT].extents[0]};
    for (sb_walk_start(&walk, job, 1, begin); begin < end; begin++, sb_walk_next(&walk)) {
        row_state state;
        start(&row, &state);
        SB_UNROLL
        for (int number = 0; number < SWEEPS; number++) {
            sweep_row(number, &row, next, &state, &room);
        }
        write_row(&row, &state, &room);
        save(&row, &state);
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
