/* Why a row is bad, for the row drivers of all backends. Only bad rows come here. */
#pragma once

#include "kernel/row.h"
#include "loss.h"

typedef enum { SB_ALL_FINITE, SB_SOME_MINUS_INFINITY, SB_SOME_NAN_OR_INFINITY } sb_row_health;

/* With `rising`, an entry that is not above the one before counts as a NaN. */
SB_RARE sb_row_health sb_health_of(int type, const char *at, int64_t stride, int64_t count,
                                   bool rising) {
    sb_row_health health = SB_ALL_FINITE;
    sb_scalar before = -SB_INFINITY;
    for (; count > 0; count--, at += stride) {
        const sb_scalar entry = sb_read_entry(type, at);
        if (!(entry < SB_INFINITY) || (rising && entry <= before)) {
            return SB_SOME_NAN_OR_INFINITY;
        }
        health = entry == -SB_INFINITY ? SB_SOME_MINUS_INFINITY : health;
        before = entry;
    }
    return health;
}

/* What a driver knows of a bad row. */
typedef struct {
    const sb_operand *operands;
    sb_row_slots slots;
    int64_t columns;
    int inputs;
    const char *input[SB_MAX_INPUTS], *output; /* where the row starts in each */
    int bad_label;                             /* the labels' slot, or else SB_NO_SLOT */
    bool valid;
    sb_scalar weight, value;
} sb_bad_row;

/* A row's inputs are unknown where its results have replaced them. */
SB_INLINE sb_row_health sb_health_of_input(const sb_bad_row *row, int input) {
    const sb_operand *operand = &row->operands[SB_SLOT_ARGS + input];
    return row->input[input] == row->output
               ? SB_ALL_FINITE
               : sb_health_of(operand->type, row->input[input], operand->last_stride, row->columns,
                              false);
}

SB_INLINE bool sb_is_bad_shared(const sb_bad_row *row, int slot, bool edges) {
    const sb_operand *operand = &row->operands[slot];
    return slot != SB_NO_SLOT && sb_health_of(operand->type, operand->data, operand->last_stride,
                                              row->columns + edges, edges) != SB_ALL_FINITE;
}

/* A target passes unless it is worse than the prediction, as one overflow may have made both. */
SB_INLINE int sb_row_cause(const sb_bad_row *row) {
    if (row->bad_label != SB_NO_SLOT) {
        return row->bad_label;
    }
    if (!sb_scalar_is_finite(row->weight)) {
        return row->slots.weights;
    }
    if (sb_is_bad_shared(row, row->slots.shared, false)) {
        return row->slots.shared;
    }
    if (sb_is_bad_shared(row, row->slots.edges, true)) {
        return row->slots.edges;
    }
    if (!row->valid || row->inputs == 0) {
        return SB_CAUSE_ARGUMENT;
    }
    if (row->inputs == 1 || !isnan(row->value)) {
        return SB_CAUSE_PREDICTION;
    }
    /* The prediction goes first, since after an overflow its first entry often settles it. */
    const sb_row_health pred = sb_health_of_input(row, 0);
    return pred != SB_SOME_NAN_OR_INFINITY && sb_health_of_input(row, 1) > pred
               ? SB_SLOT_ARGS + 1
               : SB_CAUSE_PREDICTION;
}
