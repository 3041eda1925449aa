/* The reduction of kernel/drivers/loss.h, for both backends. */
#pragma once

#include "../schedule.h"

enum { LOSSES, LABELS, WEIGHTS, REDUCTION, IGNORE_INDEX, CLASS_WEIGHTS, NAN_IF_EMPTY };

/* Returns the row's loss, and gives its term of the denominator. */
PHASE sb_scalar take_row(const phase_row *row, double *share) {
    const int64_t label = sb_place_label(row_integer(row, LABELS), row_integer(row, IGNORE_INDEX),
                                         option_of(row, CLASSES));
    const sb_scalar weight = label == SB_LABEL_IGNORED ? 0 : row_factor(row, WEIGHTS);
    const sb_scalar entry = sb_at_label(&row->operands[SB_SLOT_ARGS + CLASS_WEIGHTS], 0, label);
    const sb_scalar loss = row_factor(row, LOSSES);
    const sb_row_fate fate = sb_fate_of(label >= 0, loss, weight, weight);
    *share = sb_labelled_term((int)option_of(row, REDUCTION), weight, label, entry);
    if (fate == SB_ROW_BAD) {
        const bool passes = label >= 0 && sb_scalar_is_finite(weight);
        report(row, passes ? SB_CAUSE_PREDICTION : SB_CAUSE_ARGUMENT);
    }
    return sb_weighted(fate, loss, 1);
}

/* Of the losses, and of their terms of the denominator. */
PHASE void add_rows(phase_row *row, int64_t begin, int64_t end, double totals[2]) {
    sb_pairwise losses, shares;
    losses.count = shares.count = 0;
    for (; begin < end; begin++) {
        double share = 0;
        locate(row, begin);
        const sb_scalar loss = take_row(row, &share);
        sb_pairwise_add(&losses, (double)loss, false);
        sb_pairwise_add(&shares, share, false);
        if (option_of(row, REDUCTION) == SB_REDUCE_NONE) {
            write_real(row, 0, 0, 0, 0, loss);
        }
    }
    totals[0] = sb_pairwise_total(&losses, false);
    totals[1] = sb_pairwise_total(&shares, false);
}

PHASE void write_totals(const phase_row *row, double losses, double shares) {
    const int reduction = (int)option_of(row, REDUCTION);
    const sb_operand *stats = &row->operands[SB_SLOT_OUTPUT + 1];
    const sb_reduced to = {(sb_scalar *)row->operands[SB_SLOT_OUTPUT].data, stats->data,
                           stats->last_stride, reduction};
    const double denominator = reduction == SB_REDUCE_SUM ? 1 : shares;
    const bool undefined = denominator == 0 && option_of(row, NAN_IF_EMPTY);
    if (reduction != SB_REDUCE_NONE) {
        sb_write_reduced(to, undefined ? (double)NAN : losses, denominator);
    }
}

static const named_place places[] = {{LOSSES, "losses"},
                                     {LABELS, "target"},
                                     {WEIGHTS, "weights"},
                                     {REDUCTION, "reduction"},
                                     {IGNORE_INDEX, "ignore_index"},
                                     {CLASS_WEIGHTS, "class_weights"},
                                     {NAN_IF_EMPTY, "nan_if_empty"}};
