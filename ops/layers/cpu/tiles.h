/* A tile of a row on the CPU, and the kernel's steps over it. A register holds neighbouring
 * columns. */
#pragma once

#include "../row.h"
#include "plugins/cpu/arrays/lines.h"

enum { TENSORS = INPUTS + EXTRAS, SWEEPS = (int)SECOND_SWEEP == SB_NO_SWEEP ? 1 : 2 };
enum { SWEPT_TENSORS = EXTRAS_COME_LAST ? (int)INPUTS : (int)TENSORS };

_Static_assert(!KEEPS || (INPUTS == 1 && !EXTRAS_COME_LAST), "there is room to keep one value");

/* A task's arrays. A tile that is still staged, such as the weights, is not converted again. */
typedef struct {
    SB_CACHE_ALIGNED sb_scalar staged[TENSORS][SB_ROW_TILE], kept[SB_ROW_TILE];
    SB_CACHE_ALIGNED sb_scalar halves[2][SB_ROW_TILE / 2], of_tiles[2][SB_ROW_TILE / 4];
    const char *staged_from[TENSORS];
    int staged_count[TENSORS];
} task_room;

typedef struct {
    const sb_scalar *lines[TENSORS];
    int count;
    /* Of the output, and of the next row's inputs. They are only prefetched, and may be invalid. */
    uintptr_t upcoming[INPUTS + 1];
} row_tile;

/* The line of a missing extra is staged once and for all. */
static void open_room(const sb_operand *operands, int64_t columns, task_room *room) {
    for (int i = 0; i < TENSORS; i++) {
        room->staged_from[i] = NULL;
        if (!operands[sb_slot_of(i, INPUTS, FIRST_EXTRA)].data && i >= INPUTS) {
            sb_fill(room->staged[i], sb_fewer(columns, SB_ROW_TILE), missing_extra(i - INPUTS));
        }
    }
}

/* `next` leads to the next row. */
SB_INLINE row_tile open_tile(const sb_row *row, const sb_axis *next, int64_t first, int tensors,
                             task_room *room) {
    row_tile tile;
    tile.count = sb_fewer(row->columns - first, SB_ROW_TILE);
    SB_UNROLL
    for (int i = 0; i < tensors; i++) {
        const int slot = sb_slot_of(i, INPUTS, FIRST_EXTRA);
        const sb_operand *operand = &row->operands[slot];
        tile.lines[i] = room->staged[i];
        if (i >= INPUTS && !operand->data) {
            continue;
        }
        const char *from = operand->data + row->offsets[slot] + first * operand->last_stride;
        if (sb_is_plain_line(operand->type, operand->last_stride)) {
            tile.lines[i] = (const sb_scalar *)from;
        } else if (from != room->staged_from[i] || tile.count != room->staged_count[i]) {
            sb_read_line(operand->type, from, operand->last_stride, tile.count, SB_SCALAR_TYPE,
                         room->staged[i]);
            room->staged_from[i] = from;
            room->staged_count[i] = tile.count;
        }
        if (i < INPUTS) {
            tile.upcoming[i + 1] = (uintptr_t)from + (uintptr_t)next->stride[slot];
        }
    }
    const sb_operand *output = &row->operands[SB_SLOT_OUTPUT];
    tile.upcoming[0] =
        (uintptr_t)(output->data + row->offsets[SB_SLOT_OUTPUT] + first * output->last_stride);
    return tile;
}

/* A register of columns as the first `sweeps` leave it, with the terms of the last of those. */
SB_INLINE void values_at(const row_state *state, const row_tile *tile, int tensors, int sweeps,
                         int at, int lanes, sb_real values[TENSORS], sb_real terms[2]) {
    SB_UNROLL
    for (int i = 0; i < tensors; i++) {
        values[i] = sb_load_some(tile->lines[i] + at, lanes);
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

/* Combines `totals` with a register's terms. The last sweep also warms the cache for what follows.
 */
SB_INLINE void sweep_register(int number, const row_state *state, const row_tile *tile,
                              task_room *room, sb_real totals[2], int at, int lanes) {
    const int kind = kind_of(number), term_count = sb_terms_of(kind);
    sb_real values[TENSORS], terms[2];
    values_at(state, tile, SWEPT_TENSORS, number + 1, at, lanes, values, terms);
    if (number == SWEEPS - 1 && SB_LANES > 1) {
        SB_UNROLL
        for (int i = 0; i <= INPUTS; i++) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            __builtin_prefetch((const void *)(tile->upcoming[i] + (size_t)at * sizeof(sb_scalar)),
                               0, 3);
        }
    }
    if (number == SWEEPS - 1 && KEEPS) {
        sb_store(room->kept + at, values[0]);
    }
    SB_UNROLL
    for (int i = 0; i < term_count; i++) {
        if (lanes < SB_LANES) {
            terms[i] = sb_select(sb_count_from(0) < (sb_scalar)lanes, terms[i], sb_no_term(kind));
        }
        totals[i] = sb_combine(kind, totals[i], terms[i]);
    }
}

SB_INLINE void write_register(const row_state *state, const row_tile *tile, const sb_scalar *kept,
                              sb_scalar *results, int at, int lanes) {
    sb_real values[TENSORS], terms[2];
    if (kept) {
        values[0] = sb_load(kept + at);
    } else {
        values_at(state, tile, TENSORS, SWEEPS, at, lanes, values, terms);
    }
    sb_store_some(results + at, lanes, sb_canonical(emit(state, values, values + INPUTS)));
}
