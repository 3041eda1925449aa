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

SB_INLINE sb_scalar factor_of(const row_batch *batch, int slot, int row) {
    return sb_row_factor(&batch->work->job->operands[slot], offset_of(batch, slot, row));
}

SB_INLINE int64_t integer_of(const row_batch *batch, int param, int row) {
    const int slot = SB_SLOT_ARGS + param;
    return sb_row_integer(&batch->work->job->operands[slot], offset_of(batch, slot, row));
}

SB_INLINE int64_t label_of(const row_batch *batch, int row) {
    const sb_row_entry *entry = batch->work->entry;
    return sb_place_label(integer_of(batch, entry->labels, row),
                          integer_of(batch, entry->ignored, row), batch->work->job->columns);
}

static void read_labels(row_batch *batch) {
    const sb_job *job = batch->work->job;
    sb_row_batch *lanes = &batch->lanes;
    for (int row = 0; row < lanes->count; row++) {
        const int64_t label = lanes->labels[row] = label_of(batch, row);
        lanes->label_inputs[row] =
            sb_at_label(&job->operands[SB_SLOT_ARGS], offset_of(batch, SB_SLOT_ARGS, row), label);
        lanes->label_shared[row] = sb_at_label(&job->operands[job->rows.shared], 0, label);
        lanes->valid &= ~((uint32_t)(label < 0) << row);
        batch->weights[row] = label == SB_LABEL_IGNORED ? 0 : batch->weights[row];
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
    for (int row = 0; row < lanes->count; row++) {
        batch->weights[row] = factor_of(batch, job->rows.weights, row);
        lanes->scales[row] = sb_gradient_scale(
            batch->weights[row], factor_of(batch, job->rows.upstream, row), work->denominator);
    }
    if (work->entry->labels >= 0) {
        read_labels(batch);
    }
}

static void finish_rows(row_batch *batch, int begin, int end) {
    sb_row_batch *lanes = &batch->lanes;
    batch->work->entry->finish(lanes, begin, end);
    for (int row = begin; row < end; row++) {
        batch->fates[row] = sb_fate_of(lanes->valid >> row & 1, lanes->values[row],
                                       batch->weights[row], lanes->scales[row]);
    }
}

static bool emits(const row_batch *batch) {
    return batch->work->job->rows.per_column != SB_NO_SLOT;
}
