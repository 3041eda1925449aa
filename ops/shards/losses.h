/* The two phases of a loss over rows, whose maths a kernel has included before this. It also
 * defines LABELLED, and the places LABELS, IGNORE_INDEX, CLASS_WEIGHTS, TARGET_HALO and
 * TARGET_PEAKS; what the loss lacks has a place that is never given.
 *
 * A row's sum is the tree of kernel/drivers/rows.h over its groups. A shard adds up the groups that
 * start in it, and sends the largest whole subtrees. For each sum, a partial result holds:
 *
 *   - in the first sum, the label's logit if the shard has it
 *   - for each level upwards, a subtree whose left sibling began in an earlier shard
 *   - for each level downwards, a subtree whose right sibling does not end in this shard
 *
 * A place that is not used holds -0, which no sum is. */
#pragma once

#include "schedule.h"

#ifndef SB_ROW_PEAK
#define SB_ROW_PEAK(row, peak) (peak)
#endif

/* A stretch is as many groups as a team sums at once. MOST_NODES bounds a partial result. */
enum { STRETCH_LEVELS = 8, STRETCH = 1 << STRETCH_LEVELS, MOST_NODES = 64 };
#define UNUSED ((sb_scalar)-0.0)

PHASE bool is_used(sb_scalar node) {
    return node != 0 || !signbit(node);
}

/* Adds up a stretch's groups pairwise. The shard may hold only some of them, so a subtree whose
 * sibling is missing is stored in `nodes`. The root is left in groups[0]. */
PHASE void climb(sb_scalar (*groups)[SUMS], int sum, int levels, sb_scalar *nodes) {
    for (int level = 0; level < STRETCH_LEVELS; level++) {
        for (int at = member() << (level + 1); at < STRETCH; at += TEAM << (level + 1)) {
            const sb_scalar left = groups[at][sum], right = groups[at + (1 << level)][sum];
            groups[at][sum] = is_used(left) && is_used(right) ? left + right : UNUSED;
            if (is_used(left) != is_used(right)) {
                nodes[is_used(left) ? 2 * levels - level : 1 + level] =
                    is_used(left) ? left : right;
            }
        }
        team_sync();
    }
}

/* Merges the root of a complete stretch, which starts at `group`, with its left siblings. */
PHASE void add_stretch(sb_scalar root, int group, int levels, sb_scalar *nodes) {
    int level = STRETCH_LEVELS;
    for (; (group >> level & 1) && is_used(nodes[2 * levels - level]); level++) {
        root = nodes[2 * levels - level] + root;
        nodes[2 * levels - level] = UNUSED;
    }
    nodes[group >> level & 1 ? 1 + level : 2 * levels - level] = root;
}

PHASE void find_peaks(const phase_row *row, const setup *loss, sb_real *peaks) {
    (void)loss;
    SB_UNROLL
    for (int i = 0; i < PEAKS; i++) {
        const sb_real peak = sb_splat(joined_peak(row, i == 0 ? (int)SHARD_PEAKS : TARGET_PEAKS));
        peaks[i] = SB_ROW_PEAK(loss, peak);
    }
}

/* The label's class, or one of the two codes of labels.h. */
PHASE int label_of(const phase_row *row, int classes) {
    return LABELLED ? (int)sb_place_label(row_integer(row, LABELS), row_integer(row, IGNORE_INDEX),
                                          classes)
                    : 0;
}

/* A shard's columns, which count from its first class. */
typedef struct {
    setup loss;
    sb_column column; /* its peaks */
    strip inputs[INPUTS], halos[INPUTS], weights;
    int quarter, end, label;
} summands;

PHASE void sum_group(const summands *from, int first, int count, sb_scalar *sums) {
    sb_real inputs[INPUTS][REGISTERS], weights[REGISTERS], partials[SUMS][REGISTERS / 4];
    SB_UNROLL
    for (int i = 0; i < INPUTS; i++) {
        read_group(from->inputs[i], from->halos[i], first, from->quarter, inputs[i]);
    }
    if (from->weights.data) {
        read_group(from->weights, from->weights, first, from->quarter, weights);
    }
    for (int partial = 0; partial < REGISTERS / 4; partial++) {
        sb_real terms[4][SUMS], kept[KEPT];
        SB_UNROLL
        for (int i = 0; i < 4; i++) {
            const int index = i * (REGISTERS / 4) + partial;
            const int at = first + column_at(index, from->quarter);
            const int live = least_of(from->end - at, from->quarter - column_at(partial, 0));
            sb_column column = from->column;
            column.input[0] = inputs[0][index];
            column.input[INPUTS - 1] = inputs[INPUTS - 1][index];
            column.shared = from->weights.data ? weights[index] : sb_const(1);
            add_up(&from->loss, &column, terms[i], kept);
            SB_UNROLL
            for (int sum = 0; sum < SUMS; sum++) {
                terms[i][sum] =
                    sb_select(sb_count_from(0) < (sb_scalar)live, terms[i][sum], sb_const(0));
            }
            if (LABELLED) {
                terms[i][0] = sb_select(lanes_at(at, from->label), sb_const(0), terms[i][0]);
            }
        }
        SB_UNROLL
        for (int sum = 0; sum < SUMS; sum++) {
            partials[sum][partial] =
                (terms[0][sum] + terms[2][sum]) + (terms[1][sum] + terms[3][sum]);
        }
    }
    SB_UNROLL
    for (int sum = 0; sum < SUMS; sum++) {
        if (sum < count) {
            const sb_scalar total = warp_sum(partials[sum]) + 0;
            if (member() % WARP == 0) {
                sums[sum] = total;
            }
        }
    }
}

/* False where a halo is too short for the shard's last group. */
PHASE bool open_summands(const phase_row *row, const shard *own, summands *from) {
    const int classes = own->classes, count = own->logits.count, label = label_of(row, classes);
    from->quarter = classes <= 16 ? 4 : classes <= 32 ? 8 : classes <= 64 ? 16 : (int)QUARTER;
    const int width = 4 * from->quarter, lacking = -(own->first + count) & (width - 1);
    const bool has_groups = (-own->first & (width - 1)) < count;
    from->end = has_groups ? least_of(count + lacking, classes - own->first) : 0;
    from->label = label < 0 ? -1 : label - own->first;
    from->weights = strip_of(row, SB_SLOT_ARGS + CLASS_WEIGHTS, own->first, classes);
    find_peaks(row, &from->loss, from->column.peak);
    bool is_whole = true;
    SB_UNROLL
    for (int i = 0; i < INPUTS; i++) {
        from->inputs[i] = strip_of(row, SB_SLOT_ARGS + i, 0, count);
        from->halos[i] = strip_of(row, SB_SLOT_ARGS + (i == 0 ? (int)HALO : TARGET_HALO), 0, GROUP);
        is_whole &= count + from->halos[i].count >= from->end;
    }
    return is_whole;
}

PHASE void sum_shard(phase_row *row) {
    TEAM_SHARED sb_scalar of_groups[STRETCH][SUMS], nodes[SUMS][MOST_NODES];
    shard own;
    summands from = {0};
    sb_args args = open_row(row, &own);
    if (!sb_any(prepare(&args, &from.loss)) || !open_summands(row, &own, &from)) {
        refuse(row);
        return;
    }
    const int sums = extent_of(row, SB_SLOT_OUTPUT, 1), places = extent_of(row, SB_SLOT_OUTPUT, 2);
    const int width = 4 * from.quarter;
    for (int at = member(); at < sums * places; at += TEAM) {
        nodes[at / places][at % places] = UNUSED;
    }
    team_sync();
    if (LABELLED && member() == 0 && from.label >= 0 && from.label < own.logits.count) {
        nodes[0][0] = read_real(row, 0, from.label, 0, 0);
    }
    const int begin = (own.first + width - 1) / width;
    const int end = from.end ? (own.first + from.end - 1) / width + 1 : 0;
    for (int start = begin & -STRETCH; start < end; start += STRETCH) {
        for (int at = member(); at < STRETCH * SUMS; at += TEAM) {
            of_groups[at / SUMS][at % SUMS] = UNUSED;
        }
        team_sync();
        for (int group = (start > begin ? start : begin) + member() / WARP;
             group < least_of(end, start + STRETCH); group += WARPS) {
            sum_group(&from, group * width - own.first, sums, of_groups[group - start]);
        }
        team_sync();
        for (int sum = 0; sum < sums; sum++) {
            climb(of_groups, sum, places / 2, nodes[sum]);
            if (member() == 0 && is_used(of_groups[0][sum])) {
                add_stretch(of_groups[0][sum], start, places / 2, nodes[sum]);
            }
        }
        team_sync();
    }
    team_sync();
    for (int at = member(); at < sums * places; at += TEAM) {
        write_real(row, 0, 0, at / places, at % places, nodes[at / places][at % places]);
    }
}

PHASE sb_scalar joined_sum(const phase_row *row, int sum) {
    const int slot = SB_SLOT_ARGS + PARTIALS, levels = (extent_of(row, slot, 2) - 1) / 2;
    sb_pairwise total;
    total.count = 0;
    for (int i = 0; i < extent_of(row, slot, 0) && sum < extent_of(row, slot, 1); i++) {
        for (int place = 1; place <= 2 * levels; place++) {
            const sb_scalar node = read_real(row, PARTIALS, i, sum, place);
            const int level = place <= levels ? place - 1 : 2 * levels - place;
            if (is_used(node)) {
                sb_pairwise_add_node(&total, (double)node, level, true);
            }
        }
    }
    return (sb_scalar)sb_pairwise_total(&total, true) + 0;
}

PHASE sb_scalar class_weight_of(const phase_row *row, int label) {
    return sb_at_label(&row->operands[SB_SLOT_ARGS + CLASS_WEIGHTS], 0, label);
}

/* As in row_causes.h: a bad target or class weight is an error, but bad logits alone are not. */
PHASE bool blames_arguments(const sb_row_totals *totals) {
    return LABELLED ? sb_any(sb_not(sb_is_finite(totals->sums[SUMS - 1])))
                    : sb_any(sb_is_finite(totals->peak[0]) &
                             sb_not(sb_is_finite(totals->peak[PEAKS - 1])));
}

PHASE void finish_row(phase_row *row) {
    shard own;
    setup loss;
    sb_args args = open_row(row, &own);
    const int label = label_of(row, own.classes);
    const bool valid = sb_any(prepare(&args, &loss)) && label >= 0;
    const sb_scalar entry = class_weight_of(row, label);
    sb_row_totals totals = {0};
    totals.label_input = sb_const(-0.0);
    totals.label_shared = sb_splat(entry);
    for (int i = 0; i < extent_of(row, SB_SLOT_ARGS + PARTIALS, 0); i++) {
        totals.label_input += read_real(row, PARTIALS, i, 0, 0);
    }
    for (int sum = 0; sum < SUMS; sum++) {
        totals.sums[sum] = sb_splat(joined_sum(row, sum));
    }
    find_peaks(row, &loss, totals.peak);

    sb_real stats[SB_ROW_STATS] = {0};
    stats[SB_STAT_LOSS] = finish(&loss, &totals, stats + SB_STAT_FACTORS);
    stats[SB_STAT_PEAKS] = totals.peak[0];
    stats[SB_STAT_PEAKS + 1] = totals.peak[1];
    const sb_scalar value = sb_first_lane(stats[SB_STAT_LOSS]);
    const sb_scalar weight = label == SB_LABEL_IGNORED ? 0 : row_factor(row, WEIGHTS);
    const sb_row_fate fate = sb_fate_of(valid, value, weight, weight);
    write_real(row, 0, 0, 0, 0, sb_weighted(fate, value, weight));
    SB_UNROLL
    for (int i = 0; i < SB_ROW_STATS; i++) {
        write_real(row, 1, i, 0, 0,
                   sb_row_stat(i, sb_first_lane(stats[i]), valid && !isnan(value), label, entry));
    }
    if (fate == SB_ROW_BAD) {
        const bool passes = valid && sb_scalar_is_finite(weight) && !blames_arguments(&totals);
        report(row, passes ? SB_CAUSE_PREDICTION : SB_CAUSE_ARGUMENT);
    }
}
