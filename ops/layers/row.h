/* What a kernel of this family is written against; schedule.h has the contract. */
#pragma once

#include "kernel/row.h"
#include "ops/space.h"

#ifndef SB_OP_HAS_FLAG
#define main_flag(row) false
#define with_flag(state, is_set) ((void)(is_set), state)
#endif

/* A row is read in tiles of this many columns, whose size is part of the order of a sum. */
enum { SB_ROW_TILE = 4096 };

/* What a sweep makes of its terms. */
typedef enum {
    SB_NO_SWEEP,
    SB_PEAK,     /* the largest of the first term, which must not be NaN */
    SB_ONE_SUM,  /* the sum of the first term */
    SB_TWO_SUMS, /* the sum of each */
    /* The sum of each, where its bits are a signed integer. A tile's sum must fit a word. */
    SB_TWO_COUNTS
} sb_sweep_kind;

typedef struct {
    sb_real reals[2]; /* with a zero as +0 */
    int64_t counts[2];
} sb_totals;

/* A macro, so that it can size an array. */
#define sb_terms_of(kind) ((kind) == SB_TWO_SUMS || (kind) == SB_TWO_COUNTS ? 2 : 1)

SB_INLINE bool sb_is_ordered(int kind) {
    return kind == SB_ONE_SUM || kind == SB_TWO_SUMS;
}

/* The slot of a tensor, where the inputs are counted first and then the extras. */
SB_INLINE int sb_slot_of(int tensor, int inputs, int first_extra) {
    return SB_SLOT_ARGS + (tensor < inputs ? tensor : first_extra + tensor - inputs);
}

/* The term of a column past the row's end. */
SB_INLINE sb_real sb_no_term(int kind) {
    return sb_splat(kind == SB_PEAK ? -SB_INFINITY : 0);
}

SB_INLINE sb_real sb_combine(int kind, sb_real a, sb_real b) {
    return kind == SB_PEAK         ? sb_max(a, b)
           : kind == SB_TWO_COUNTS ? sb_as_real(sb_as_word(a) + sb_as_word(b))
                                   : a + b;
}

/* The integer in the first lane's bits. */
SB_INLINE int64_t sb_count_in(sb_real bits) {
    SB_PASTE(int, SB_PASTE(SB_BITS, _t)) count;
    memcpy(&count, &bits, sizeof count);
    return count;
}

/* A row's place in the job. */
typedef struct {
    const sb_operand *operands;
    const int64_t *offsets; /* by slot */
    int64_t columns;
    const int64_t *steps; /* NULL, or by slot: the row lies `further` of these past the offsets */
    int64_t further;
} sb_row;

SB_INLINE int64_t sb_row_offset(const sb_row *row, int slot) {
    return row->offsets[slot] + (row->steps ? row->further * row->steps[slot] : 0);
}

SB_INLINE bool sb_row_flag(const sb_row *row, int param) {
    return row->operands[SB_SLOT_ARGS + param].scalar.words[0] != 0;
}

/* A scalar, or the row's element of a tensor without core axes. */
SB_INLINE sb_real sb_row_number(const sb_row *row, int param) {
    const sb_operand *operand = &row->operands[SB_SLOT_ARGS + param];
    if (!operand->data) {
        return sb_splat(SB_BY_WIDTH(operand->real32, operand->scalar.real));
    }
    const char *at = operand->data + sb_row_offset(row, SB_SLOT_ARGS + param);
    return sb_splat(operand->type == SB_BY_WIDTH(SB_FLOAT32, SB_FLOAT64)
                        ? *(const sb_scalar *)at
                        : sb_read_entry(operand->type, at));
}

/* Writes the row's element of a widened output, if the call has that. */
SB_INLINE void sb_save_number(const sb_row *row, int output, sb_real value) {
    char *data = row->operands[SB_SLOT_OUTPUT + output].data;
    if (data) {
        *(sb_scalar *)(data + sb_row_offset(row, SB_SLOT_OUTPUT + output)) =
            sb_first_lane(sb_canonical(value));
    }
}
