/* Finds or stages the dense arrays of a piece. A tensor whose lines lie across its memory is staged
 * for many pieces at once, in a sheet. */
#pragma once

#include "entry.h"
#include "plugins/cpu/tasks.h"
#include "stretch.h"

enum { PIECE = SB_SHORTEST_SPAN, BUFFER_LENGTH = PIECE + 16, SHEET_PIECES = 48, NO_SHEET = -1 };
enum { LOSSES, SHARES, SUMS };

typedef struct {
    const sb_term_entry *entry;
    const sb_job *job;
    sb_range_runner *run_ranges;
    sb_term_call call;
    sb_lines lines[SB_TERM_OPERANDS];
    int64_t span;
    sb_divisor divisor;
    /* Whether all terms have this weight and scale, which neither hide nor spoil them. */
    bool plain;
    sb_scalar weight, scale;
    bool wanted[SUMS];
    bool weights_only;
    double totals[SUMS][SB_MAX_TASKS];
} term_work;

typedef struct {
    sb_scalar staged[SB_TERM_OPERANDS][BUFFER_LENGTH], values[PIECE], slopes[PIECE];
    double accumulators[SUMS][SB_TERM_PARTIALS];
    sb_scalar *sheets;
    int sheet_of[SB_TERM_OPERANDS], sheet_length;
    int64_t sheet_first;
} SB_CACHE_ALIGNED scratch;

typedef struct {
    int64_t first;
    int count;
    sb_scalar *arrays[SB_TERM_OPERANDS];
    sb_scalar *values, *slopes; /* as the kernel leaves them */
} piece;

static bool has_tensor(const term_work *work, int operand) {
    return work->call.slots[operand] != SB_NO_SLOT;
}

static bool varies(const term_work *work, int arg) {
    return has_tensor(work, arg) && (work->lines[arg].rank > 1 || work->lines[arg].strides[0]);
}

static sb_scalar constant(const term_work *work, int arg) {
    return has_tensor(work, arg) ? sb_row_factor(work->lines[arg].operand, 0)
                                 : work->call.scalars[arg];
}

static void stage_constants(const term_work *work, scratch *buffers) {
    for (int arg = 0; arg < SB_TERM_ARGS; arg++) {
        if (!varies(work, arg)) {
            sb_fill(buffers->staged[arg], sb_fewer(work->job->loop->count, PIECE),
                    constant(work, arg));
        }
    }
}

/* Chooses the length of the sheets, and returns the space that they take. */
static int plan_sheets(const term_work *work, scratch *buffers) {
    int count = 0;
    for (int operand = 0; operand < SB_TERM_OPERANDS; operand++) {
        const bool used =
            has_tensor(work, operand) && (!work->weights_only || operand == SB_TERM_WEIGHT);
        buffers->sheet_of[operand] =
            used && sb_is_turned(&work->lines[operand]) ? count++ : NO_SHEET;
    }
    buffers->sheet_length = SHEET_PIECES / (count > 0 ? count : 1) * PIECE;
    return count * (buffers->sheet_length + SB_LANES);
}

static sb_scalar *sheet_for(int operand, const scratch *buffers) {
    return buffers->sheets +
           (ptrdiff_t)buffers->sheet_of[operand] * (buffers->sheet_length + SB_LANES);
}

/* Reads the arguments' sheets, or writes the outputs'. */
static void move_sheets(const term_work *work, bool writes, int count, const scratch *buffers) {
    for (int operand = 0; operand < SB_TERM_OPERANDS; operand++) {
        if (buffers->sheet_of[operand] != NO_SHEET && writes == (operand >= SB_TERM_ARGS)) {
            sb_move_stretch(&work->lines[operand], writes, buffers->sheet_first, count,
                            sheet_for(operand, buffers));
            sb_fill(sheet_for(operand, buffers) + count, 1, 0);
        }
    }
}

SB_INLINE void find_array(const term_work *work, int operand, piece *part, scratch *buffers) {
    const bool is_arg = operand < SB_TERM_ARGS;
    const sb_lines *lines = &work->lines[operand];
    part->arrays[operand] = buffers->staged[operand];
    if (is_arg ? !varies(work, operand) : !has_tensor(work, operand)) {
        return;
    }
    sb_scalar *in_place = buffers->sheet_of[operand] != NO_SHEET
                              ? sheet_for(operand, buffers) + (part->first - buffers->sheet_first)
                              : sb_stretch_in_place(lines, part->first, part->count);
    if (in_place) {
        part->arrays[operand] = in_place;
    } else if (is_arg) {
        sb_move_stretch(lines, false, part->first, part->count, buffers->staged[operand]);
        sb_fill(buffers->staged[operand] + part->count, 1, 0);
    }
}

static double read_wide(const term_work *work, int input, int64_t index) {
    const sb_operand *operand = &work->job->operands[SB_SLOT_ARGS + input];
    int64_t position[SB_MAX_RANK + 1];
    if (!has_tensor(work, input)) {
        return operand->scalar.real;
    }
    return sb_read_double((sb_type)operand->type,
                          operand->data + sb_locate(&work->lines[input], index, position));
}

/* See sb_has_wide_pred. */
static void stage_differences(const term_work *work, piece *part, scratch *buffers) {
    sb_scalar *preds = part->arrays[SB_TERM_PRED] = buffers->staged[SB_TERM_PRED];
    sb_scalar *targets = part->arrays[SB_TERM_TARGET] = buffers->staged[SB_TERM_TARGET];
    for (int i = 0; i < part->count; i++) {
        sb_subtract_wide(read_wide(work, SB_TERM_PRED, part->first + i),
                         read_wide(work, SB_TERM_TARGET, part->first + i), preds + i, targets + i);
    }
    sb_fill(preds + part->count, 1, 0);
    sb_fill(targets + part->count, 1, 0);
}

/* The next piece, if the tensor goes on as it does here. */
static const sb_scalar *upcoming(const piece *part, int operand, const scratch *buffers) {
    const sb_scalar *array = part->arrays[operand];
    return array == buffers->staged[operand] ? array : array + PIECE;
}
