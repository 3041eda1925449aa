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

/* Whether the denominator takes a pass over the rows. */
SB_INLINE bool sb_sums_denominator(const sb_job *job, bool labelled) {
    return sb_divides_by_weights(job) || (labelled && job->reduction >= SB_REDUCE_MEAN);
}

SB_INLINE double sb_labelled_term(int reduction, sb_scalar weight, const sb_operand *shared,
                                  int64_t column) {
    const sb_scalar factor = reduction == SB_REDUCE_MEAN ? sb_at_label(shared, 0, column) : 1;
    return column >= 0 && sb_scalar_is_finite(factor)
               ? sb_denominator_term(reduction, weight) * (double)factor
               : 0;
}
