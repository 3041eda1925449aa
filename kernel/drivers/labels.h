/* Labels, for the row drivers of all backends. A row with the ignored label has the weight 0, and
 * one whose label names no column is bad. Any other counts in a mean as its weight times the entry
 * of the SB_ROLE_COLUMNS tensor at its label. */
#pragma once

#include "kernel/row.h"
#include "loss.h"

enum { SB_LABEL_BAD = -1, SB_LABEL_IGNORED = -2 };

SB_INLINE int64_t sb_row_integer(const sb_operand *operand, int64_t offset) {
    return operand->kind == SB_TENSOR
               ? sb_read_integer((sb_type)operand->type, operand->data + offset)
               : (int64_t)operand->scalar.words[0];
}

/* The label's column, or one of the two above. */
SB_INLINE int64_t sb_place_label(int64_t label, int64_t ignored, int64_t columns) {
    return label == ignored                ? SB_LABEL_IGNORED
           : label >= 0 && label < columns ? label
                                           : SB_LABEL_BAD;
}

/* A tensor's element in a label's column, or 1 where there is no tensor or no column. */
SB_INLINE sb_scalar sb_at_label(const sb_operand *operand, int64_t offset, int64_t column) {
    return column < 0 || !operand->data
               ? 1
               : sb_read_entry(operand->type,
                               operand->data + offset + column * operand->last_stride);
}

/* Whether the denominator is a sum over the rows. */
SB_INLINE bool sb_sums_denominator(const sb_job *job, bool labelled) {
    return sb_divides_by_weights(job) || (labelled && job->reduction >= SB_REDUCE_MEAN);
}

/* Whether the call asks that a mean with the denominator 0 be NaN. */
static inline bool sb_is_nan_if_empty(const sb_job *job) {
    for (int slot = SB_SLOT_ARGS; slot < job->slot_count; slot++) {
        const sb_param *param = job->op->params[slot - SB_SLOT_ARGS];
        if (param->role == SB_ROLE_FLAG && strcmp(param->name, "nan_if_empty") == 0) {
            return job->operands[slot].scalar.words[0] != 0;
        }
    }
    return false;
}

/* SB_STAT_SHARE, from the shared tensor's entry at the label. */
SB_INLINE sb_scalar sb_label_share(int64_t column, sb_scalar entry) {
    return column >= 0 && sb_scalar_is_finite(entry) ? entry : 0;
}

/* What is saved of a row, given the number that the driver has. Without labels, the column is 0 and
 * the entry 1. */
SB_INLINE sb_scalar sb_row_stat(int stat, sb_scalar number, bool good, int64_t column,
                                sb_scalar entry) {
    if (stat == SB_STAT_SHARE) {
        return sb_label_share(column, entry);
    }
    const bool flagged = stat == SB_STAT_LOSS && column != SB_LABEL_IGNORED;
    return good ? sb_canonical_scalar(number) : flagged ? sb_scalar_nan() : 0;
}

SB_INLINE double sb_labelled_term(int reduction, sb_scalar weight, int64_t column,
                                  sb_scalar entry) {
    return sb_denominator_term(reduction, weight) *
           (double)sb_label_share(column, reduction == SB_REDUCE_MEAN ? entry : 1);
}
