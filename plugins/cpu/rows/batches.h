/* The work for each row of a batch, before and after that for its columns. */
#pragma once

#include "pieces.h"
#include "plugins/cpu/walk.h"

/* Returns how many rows from the walk's place on make a batch. */
static int find_batch(const row_work *work, const sb_walk *walk, int64_t left, row_batch *batch) {
    const int last = walk->loop->rank - 1;
    const sb_axis *axis = &walk->loop->axes[last];
    batch->work = work;
    batch->offsets = walk->offset;
    batch->strides = axis->stride;
    batch->lanes.count =
        sb_fewer(axis->extent - walk->position[last], sb_fewer(left, SB_ROW_BATCH));
    return batch->lanes.count;
}

static void pass_batch(sb_walk *walk, const row_batch *batch) {
    sb_walk_move(walk, walk->loop->rank - 1, batch->lanes.count - 1);
    sb_walk_next(walk);
}

/* A number for each row, which is 1 where the call has none. */
static void read_factors(const row_batch *batch, int slot, sb_scalar *factors) {
    const sb_operand *operand = &batch->work->job->operands[slot];
    if (operand->kind == SB_TENSOR && batch->strides[slot]) {
        sb_read_line(operand->type, operand->data + batch->offsets[slot], batch->strides[slot],
                     batch->lanes.count, SB_SCALAR_TYPE, factors);
    } else {
        sb_fill(factors, SB_ROW_BATCH, sb_row_factor(operand, batch->offsets[slot]));
    }
}

static void read_integers(const row_batch *batch, int param, int64_t *integers) {
    const int slot = SB_SLOT_ARGS + param;
    const sb_operand *operand = &batch->work->job->operands[slot];
    if (operand->data) {
        sb_stage_in(operand, batch->offsets[slot], batch->strides[slot], batch->lanes.count,
                    integers);
    }
    for (int row = 0; !operand->data && row < SB_ROW_BATCH; row++) {
        integers[row] = (int64_t)operand->scalar.words[0];
    }
}

/* All that the denominator needs. A row without a label is not valid, and an ignored one has the
 * weight 0. */
static void read_weights(row_batch *batch) {
    const sb_job *job = batch->work->job;
    const sb_row_entry *entry = batch->work->entry;
    sb_row_batch *lanes = &batch->lanes;
    read_factors(batch, job->rows.weights, batch->weights);
    if (entry->labels < 0) {
        return;
    }
    int64_t ignored[SB_ROW_BATCH];
    read_integers(batch, entry->labels, lanes->labels);
    read_integers(batch, entry->ignored, ignored);
    uint32_t unlabelled = 0;
    for (int row = 0; row < lanes->count; row++) {
        const int64_t label = sb_place_label(lanes->labels[row], ignored[row], job->columns);
        lanes->labels[row] = label;
        if (label < 0) {
            unlabelled |= 1U << row;
            batch->weights[row] = label == SB_LABEL_IGNORED ? 0 : batch->weights[row];
        }
    }
    lanes->valid &= ~unlabelled;
    sb_fill(lanes->label_shared, SB_ROW_BATCH, 1);
    for (int row = 0; job->rows.shared != SB_NO_SLOT && row < lanes->count; row++) {
        lanes->label_shared[row] =
            sb_at_label(&job->operands[job->rows.shared], 0, lanes->labels[row]);
    }
}

static void read_label_inputs(row_batch *batch) {
    const sb_operand *input = &batch->work->job->operands[SB_SLOT_ARGS];
    sb_row_batch *lanes = &batch->lanes;
    for (int row = 0; row < lanes->count; row++) {
        const int64_t label = lanes->labels[row], offset = offset_of(batch, SB_SLOT_ARGS, row);
        if (label >= 0 && input->type == SB_SCALAR_TYPE) {
            lanes->label_inputs[row] =
                *(const sb_scalar *)(input->data + offset + label * input->last_stride);
        } else {
            lanes->label_inputs[row] = sb_at_label(input, offset, label);
        }
    }
}

static void prepare_batch(row_batch *batch) {
    const row_work *work = batch->work;
    const sb_job *job = work->job;
    sb_row_batch *lanes = &batch->lanes;
    uint64_t args[SB_MAX_PARAMS][SB_ROW_BATCH];
    const void *staged[SB_MAX_PARAMS];
    for (int param = 0, slot = SB_SLOT_ARGS; slot < job->slot_count; param++, slot++) {
        const sb_operand *operand = &job->operands[slot];
        const bool wanted = operand->data && job->op->params[param]->role == SB_ROLE_PARAMETER &&
                            param != work->entry->labels;
        staged[param] = wanted ? args[param] : NULL;
        if (wanted) {
            memset(args[param], 0, sizeof args[param]);
            sb_stage_in(operand, batch->offsets[slot], batch->strides[slot], lanes->count,
                        args[param]);
        }
    }
    work->entry->prepare(job, staged, lanes);
    if (SB_LANES == 1 || job->rows.edges != SB_NO_SLOT || job->rows.shared != SB_NO_SLOT) {
        lanes->fast_path = 0;
    }
    read_weights(batch);
    read_factors(batch, job->rows.upstream, batch->scales);
    for (int row = 0; row < lanes->count; row += SB_LANES) {
        sb_store(batch->scales + row, sb_term_scale(sb_load(batch->weights + row),
                                                    sb_load(batch->scales + row), work->divisor));
    }
    if (work->entry->labels >= 0 && !lanes->restored) {
        read_label_inputs(batch);
    }
}

SB_INLINE uint32_t bits_of_rows(int begin, int end) {
    return (1U << end) - (1U << begin);
}

/* A bit for each row that is valid and has a value. */
static uint32_t rows_with_values(const sb_row_batch *lanes) {
    uint32_t rows = lanes->valid;
    for (int row = 0; row < SB_ROW_BATCH; row += SB_LANES) {
        rows &= ~(sb_mask_bits(sb_is_nan(sb_load(lanes->values + row))) << row);
    }
    return rows;
}

/* As sb_fate_of does, a register at a time. */
static void judge_rows(row_batch *batch, int begin, int end) {
    uint32_t hidden = 0, scaled = 0;
    for (int row = 0; row < SB_ROW_BATCH; row += SB_LANES) {
        hidden |= sb_mask_bits(sb_load(batch->weights + row) == 0) << row;
        scaled |= sb_mask_bits(sb_is_finite(sb_load(batch->scales + row))) << row;
    }
    const uint32_t judged = bits_of_rows(begin, end);
    batch->hidden = hidden;
    batch->good =
        (batch->good & ~judged) | (rows_with_values(&batch->lanes) & scaled & ~hidden & judged);
}

/* A bit for each of the batch's rows that is hidden or bad. */
SB_INLINE uint32_t unusual_rows(const row_batch *batch) {
    return ~batch->good & bits_of_rows(0, batch->lanes.count);
}

static void finish_rows(row_batch *batch, int begin, int end) {
    batch->work->entry->finish(&batch->lanes, begin, end);
    judge_rows(batch, begin, end);
}

/* Where a batch keeps one of the row_stats, other than the share. */
static sb_scalar *stat_of(sb_row_batch *lanes, int stat) {
    return stat >= SB_STAT_FACTORS ? lanes->factors[stat - SB_STAT_FACTORS]
           : stat >= SB_STAT_PEAKS ? lanes->settled_peaks[stat - SB_STAT_PEAKS]
                                   : lanes->values;
}

static void save_stats(row_batch *batch) {
    const int slot = batch->work->stats;
    const sb_operand *stats = &batch->work->job->operands[slot];
    sb_row_batch *lanes = &batch->lanes;
    const bool labelled = batch->work->entry->labels >= 0;
    sb_row_values saved[SB_ROW_STATS];
    for (int row = 0; row < SB_ROW_BATCH; row += SB_LANES) {
        SB_UNROLL
        for (int stat = 0; stat < SB_ROW_STATS; stat++) {
            sb_store(saved[stat] + row, sb_canonical(sb_load(stat_of(lanes, stat) + row)));
        }
        const sb_real entry = labelled ? sb_load(lanes->label_shared + row) : sb_const(1);
        sb_store(saved[SB_STAT_SHARE] + row, sb_select(sb_is_finite(entry), entry, sb_const(0)));
    }
    for (uint32_t rest = ~rows_with_values(lanes) & bits_of_rows(0, lanes->count); rest;
         rest &= rest - 1) {
        const int row = __builtin_ctz(rest);
        for (int stat = 0; stat < SB_ROW_STATS; stat++) {
            saved[stat][row] =
                sb_row_stat(stat, 0, false, lanes->labels[row], saved[SB_STAT_SHARE][row]);
        }
    }
    char *start = stats->data + batch->offsets[slot];
    const int64_t row_stride = batch->strides[slot], stride = stats->last_stride;
    for (int row = 0; row < lanes->count; row++, start += row_stride) {
        SB_UNROLL
        for (int stat = 0; stat < SB_ROW_STATS; stat++) {
            *(sb_scalar *)(start + stat * stride) = saved[stat][row];
        }
    }
}

static void restore_stats(row_batch *batch) {
    const int slot = batch->work->stats;
    const sb_operand *stats = &batch->work->job->operands[slot];
    for (int stat = 0; stat < SB_ROW_STATS; stat++) {
        if (stat != SB_STAT_SHARE) {
            sb_stage_in(stats, batch->offsets[slot] + stat * stats->last_stride,
                        batch->strides[slot], batch->lanes.count, stat_of(&batch->lanes, stat));
        }
    }
    judge_rows(batch, 0, batch->lanes.count);
}

static bool emits(const row_batch *batch) {
    return batch->work->job->rows.per_column != SB_NO_SLOT;
}
