/* A tile of a row on the CPU, and the kernel's steps over it. A register holds neighbouring
 * columns. */
#pragma once

#include "../row.h"
#include "ahead.h"
#include "plugins/cpu/arrays/lines.h"

enum { TENSORS = INPUTS + EXTRAS, SWEEPS = (int)SECOND_SWEEP == SB_NO_SWEEP ? 1 : 2 };
enum { SWEPT_TENSORS = EXTRAS_COME_LAST ? (int)INPUTS : (int)TENSORS };

_Static_assert(!KEEPS || (INPUTS == 1 && !EXTRAS_COME_LAST), "there is room to keep one value");

/* A tile that is still staged, such as the weights, is not converted again. */
typedef struct {
    SB_CACHE_ALIGNED sb_scalar values[SB_ROW_TILE];
    const char *from;
    int count;
} staged_tile;

enum { STAGED_TILES = SB_BY_WIDTH(2, 1) }; /* of each tensor; the stack has room for no more */

/* A task's arrays. */
typedef struct {
    staged_tile staged[STAGED_TILES][TENSORS];
    SB_CACHE_ALIGNED sb_scalar kept[SB_ROW_TILE];
    SB_CACHE_ALIGNED sb_scalar halves[2][SB_ROW_TILE / 2], of_tiles[2][SB_ROW_TILE / 4];
} task_room;

typedef struct {
    const sb_scalar *lines[TENSORS];
    sb_scalar *kept;
    char *output;
    int count, row;
    /* Leads to the next row in each of those, in bytes. */
    int64_t pitches[TENSORS], kept_pitch, output_pitch;
    line_ahead next[INPUTS], results; /* the inputs of the next batch, and this one's output */
} row_tile;

/* The line of a missing extra is staged once and for all. */
static void open_room(const sb_operand *operands, int64_t columns, task_room *room) {
    for (int tile = 0; tile < STAGED_TILES; tile++) {
        for (int i = 0; i < TENSORS; i++) {
            staged_tile *staged = &room->staged[tile][i];
            staged->from = NULL;
            if (i >= INPUTS && !operands[sb_slot_of(i, INPUTS, FIRST_EXTRA)].data) {
                sb_fill(staged->values,
                        sb_fewer(columns - (int64_t)tile * SB_ROW_TILE, SB_ROW_TILE),
                        missing_extra(i - INPUTS));
            }
        }
    }
}

/* The tile from column `first` on, in `row` and the next `rows - 1`. */
static void open_tile(const sb_row *row, int rows, int64_t first, int tensors, task_room *room,
                      row_tile *tile) {
    const sb_operand *output = &row->operands[SB_SLOT_OUTPUT];
    const int count = sb_fewer(row->columns - first, SB_ROW_TILE),
              padded = sb_round_up(count, SB_LANES);
    tile->count = count;
    tile->kept = room->kept;
    tile->kept_pitch = padded * (int64_t)sizeof(sb_scalar);
    tile->output = output->data + row->offsets[SB_SLOT_OUTPUT] + first * output->last_stride;
    tile->output_pitch = row->steps[SB_SLOT_OUTPUT];
    /* A longer row would leave the second-level cache before its turn. */
    const bool looks_ahead = row->columns <= (256 << 10) / (int64_t)sizeof(sb_scalar) / INPUTS;
    const line_ahead nothing = {(const char *)room};
    tile->results =
        looks_ahead ? (line_ahead){tile->output, output->last_stride, tile->output_pitch} : nothing;
    for (int i = 0; i < tensors; i++) {
        staged_tile *staged = &room->staged[first / SB_ROW_TILE % STAGED_TILES][i];
        const int slot = sb_slot_of(i, INPUTS, FIRST_EXTRA);
        const sb_operand *operand = &row->operands[slot];
        const int64_t step = row->steps[slot], stride = operand->last_stride;
        tile->lines[i] = staged->values;
        tile->pitches[i] = step ? tile->kept_pitch : 0;
        if (!operand->data) {
            continue;
        }
        const char *from = operand->data + row->offsets[slot] + first * stride;
        if (i < INPUTS) {
            tile->next[i] = looks_ahead ? (line_ahead){from + rows * step, stride, step} : nothing;
        }
        const int lines = step ? rows : 1;
        if (sb_is_plain_line(operand->type, stride)) {
            tile->lines[i] = (const sb_scalar *)from;
            tile->pitches[i] = step;
        } else if (from != staged->from || lines * count != staged->count) {
            for (int64_t line = 0; line < lines; line++) {
                sb_read_line(operand->type, from + line * step, stride, count, SB_SCALAR_TYPE,
                             staged->values + line * padded);
            }
            staged->from = from;
            staged->count = lines * count;
        }
    }
}

/* The same tile in a later row. */
SB_INLINE row_tile tile_in_row(const row_tile *first, int tensors, int64_t further) {
    row_tile tile = *first;
    SB_UNROLL
    for (int i = 0; i < tensors; i++) {
        tile.lines[i] =
            (const sb_scalar *)((const char *)tile.lines[i] + further * tile.pitches[i]);
    }
    tile.kept = (sb_scalar *)((char *)tile.kept + further * tile.kept_pitch);
    tile.output += further * tile.output_pitch;
    tile.row = (int)further;
    return tile;
}

/* A register of columns as the first `sweeps` leave it, with the terms of the last of those. */
SB_INLINE void values_at(const row_state *state, const row_tile *tile, int tensors, int sweeps,
                         int at, int lanes, sb_real values[TENSORS], sb_real terms[2]) {
    SB_UNROLL
    for (int i = 0; i < tensors; i++) {
        values[i] = sb_load_first(tile->lines[i] + at, lanes);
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

/* Only pass 0 reads a row from memory, and only the last, number SWEEPS, writes it there. */
SB_INLINE void ask_ahead(int pass, const row_tile *tile, int at) {
    if (pass == KEEPS) {
        ask_for(&tile->results, tile->row, at);
    }
    if (pass == 1) {
        SB_UNROLL
        for (int i = 0; i < INPUTS; i++) {
            ask_for(&tile->next[i], tile->row, at);
        }
    }
}

/* Combines `totals` with a register's terms. */
SB_INLINE void sweep_register(int number, const row_state *state, const row_tile *tile,
                              sb_real totals[2], int at, int lanes) {
    const int kind = kind_of(number), term_count = sb_terms_of(kind);
    sb_real values[TENSORS], terms[2];
    ask_ahead(number, tile, at);
    values_at(state, tile, SWEPT_TENSORS, number + 1, at, lanes, values, terms);
    if (number == SWEEPS - 1 && KEEPS) {
        sb_store(tile->kept + at, values[0]);
    }
    SB_UNROLL
    for (int i = 0; i < term_count; i++) {
        if (lanes < SB_LANES) {
            terms[i] = sb_select(sb_count_from(0) < (sb_scalar)lanes, terms[i], sb_no_term(kind));
        }
        totals[i] = sb_combine(kind, totals[i], terms[i]);
    }
}

SB_INLINE void write_register(const row_state *state, const row_tile *tile, bool is_kept,
                              sb_scalar *results, int at, int lanes) {
    sb_real values[TENSORS], terms[2];
    ask_ahead(SWEEPS, tile, at);
    if (is_kept) {
        values[0] = sb_load(tile->kept + at);
    } else {
        values_at(state, tile, TENSORS, SWEEPS, at, lanes, values, terms);
    }
    sb_store_some(results + at, lanes, sb_canonical(emit(state, values, values + INPUTS)));
}
