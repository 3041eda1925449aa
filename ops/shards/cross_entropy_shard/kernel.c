/* The phases of cross_entropy. */
#include "../../row_losses/cross_entropy/maths.h"

enum { LABELLED = 1, BATCH_STATS = REDUCTION, ROW_STATS = GRAD };
enum { TARGET_HALO = GRAD, TARGET_PEAKS = GRAD };

#include "../losses.h"

/* Writes the gradient as the row drivers do, except that the label may lie in another shard. */
PHASE void write_gradient(phase_row *row) {
    shard own;
    setup loss;
    sb_args args = open_row(row, &own);
    const int label = label_of(row, own.classes);
    const bool valid = sb_any(prepare(&args, &loss)) && label >= 0;
    const sb_scalar weight = label == SB_LABEL_IGNORED ? 0 : row_factor(row, WEIGHTS);
    const sb_divisor divisor = sb_saved_divisor(&row->operands[SB_SLOT_ARGS + BATCH_STATS]);
    const sb_scalar scale = sb_gradient_scale(weight, row_factor(row, UPSTREAM), divisor);
    const sb_scalar value = read_real(row, ROW_STATS, SB_STAT_LOSS, 0, 0);
    const sb_row_fate fate = sb_fate_of(valid, value, weight, scale);
    sb_column column = {0};
    column.peak[LOGITS] = sb_splat(read_real(row, ROW_STATS, SB_STAT_PEAKS, 0, 0));
    sb_real factors[SB_MAX_FACTORS] = {0};
    factors[ODDS] = sb_splat(read_real(row, ROW_STATS, SB_STAT_FACTORS + ODDS, 0, 0));
    const sb_real at_label = sb_splat(read_real(row, ROW_STATS, SB_ROW_STATS - 1, 0, 0));

    const strip class_weights = strip_of(row, SB_SLOT_ARGS + CLASS_WEIGHTS, own.first, INT32_MAX);
    const strip output = strip_of(row, SB_SLOT_OUTPUT, 0, INT32_MAX);
    for (int first = warp_start(); first < output.count; first += WARPS * GROUP) {
        sb_real values[REGISTERS], weights[REGISTERS];
        read_own(own.logits, first, values);
        if (class_weights.data) {
            read_own(class_weights, first, weights);
        }
        for (int i = 0; i < REGISTERS; i++) {
            sb_real terms[SUMS], kept[KEPT];
            column.input[LOGITS] = values[i];
            column.shared = class_weights.data ? weights[i] : sb_const(1);
            add_up(&loss, &column, terms, kept);
            const sb_mask is_label = lanes_at(first + column_at(i, QUARTER), label - own.first);
            const sb_real slope = sb_select(is_label, at_label, emit(&loss, kept, factors, false));
            values[i] =
                fate == SB_ROW_GOOD ? sb_canonical(slope * scale) : sb_splat(sb_filler_for(fate));
        }
        write_group(output, first, values);
    }
    if (fate == SB_ROW_BAD && member() == 0) {
        const bool passes = valid && sb_scalar_is_finite(weight);
        report(row, passes ? SB_CAUSE_PREDICTION : SB_CAUSE_ARGUMENT);
    }
}

static const named_place places[] = {{LOGITS, "pred"},         {LABELS, "target"},
                                     {WEIGHTS, "weights"},     {BATCH_STATS, "batch_stats"},
                                     {ROW_STATS, "row_stats"}, {IGNORE_INDEX, "ignore_index"},
                                     {SMOOTHING, "smoothing"}, {CLASS_WEIGHTS, "class_weights"},
                                     {Z_LOSS, "z_loss"},       {SOFTCAP, "softcap"},
                                     {UPSTREAM, "upstream"}};

DEFINE_PHASE(cross_entropy_shard, TEAM_PER_ROW, sum_shard, places);
DEFINE_PHASE(cross_entropy_shard_finish, THREAD_PER_ROW, finish_row, places);
DEFINE_PHASE(cross_entropy_shard_backward, TEAM_PER_ROW, write_gradient, places);
