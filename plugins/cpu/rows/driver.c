/* The row driver. Rows are prepared in batches. As many as fit in a chunk are then summed,
 * finished and emitted while their terms are in the first-level cache. */
#include "long_rows.h"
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
        lanes->tame = 0;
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

static void emit_narrow_rows(const row_batch *batch, const sb_row_piece *piece, scratch *room) {
    const int slot = batch->work->job->rows.per_column;
    const sb_operand *output = &batch->work->job->operands[slot];
    batch->work->entry->emit_narrow(&batch->lanes, piece, room->results);
    for (int row = 0; row < batch->lanes.count; row++) {
        for (int column = 0; batch->fates[row] != SB_ROW_GOOD && column < piece->count; column++) {
            room->results[column * SB_ROW_BATCH + row] = sb_filler_for(batch->fates[row]);
        }
    }
    for (ptrdiff_t column = 0; column < piece->count; column++) {
        sb_stage_out(output, batch->offsets[slot] + column * output->last_stride,
                     batch->strides[slot], batch->lanes.count,
                     room->results + column * SB_ROW_BATCH);
    }
}

static void do_narrow_rows(row_batch *batch, scratch *room) {
    const sb_row_entry *entry = batch->work->entry;
    const int rows = batch->lanes.count;
    sb_row_piece piece;
    find_piece(batch, 0, 0, room, &piece);
    read_shared(batch->work->job, &piece, room);
    for (int i = 0, slot = SB_SLOT_ARGS; i < entry->inputs; i++, slot++) {
        const sb_operand *input = &batch->work->job->operands[slot];
        piece.inputs[i] = room->inputs[i];
        sb_fill(room->inputs[i], rows % SB_LANES ? piece.count * SB_ROW_BATCH : 0, 0);
        for (ptrdiff_t column = 0; column < piece.count; column++) {
            sb_stage_in(input, batch->offsets[slot] + column * input->last_stride,
                        batch->strides[slot], rows, room->inputs[i] + column * SB_ROW_BATCH);
        }
    }
    entry->add_up_narrow(&batch->lanes, &piece);
    finish_rows(batch, 0, rows);
    if (emits(batch)) {
        emit_narrow_rows(batch, &piece, room);
    }
}

/* Step by step over all rows, so that one row's waiting overlaps the next one's work. */
static void do_short_rows(row_batch *batch, int first, int rows, scratch *room) {
    const row_work *work = batch->work;
    sb_row_piece pieces[SB_ROW_BATCH];
    for (int i = 0; i < rows; i++) {
        find_piece(batch, first + i, 0, room, &pieces[i]);
        read_piece(batch, &pieces[i], room);
        for (int input = 0; input < work->entry->peaks; input++) {
            const sb_real peaks =
                sb_raise_peaks(sb_splat(-SB_INFINITY), pieces[i].inputs[input], pieces[i].count);
            batch->lanes.peaks[input][first + i] = sb_peak_of(peaks);
        }
    }
    for (int i = 0; i < rows; i++) {
        add_up_piece(batch, &pieces[i], work->entry->sums);
    }
    for (int sum = 0; sum < work->entry->sums; sum++) {
        sb_halve(room->partials[sum], rows * work->span / 4, rows);
        for (int i = 0; i < rows; i++) {
            batch->lanes.sums[sum][first + i] = room->partials[sum][i];
        }
    }
    finish_rows(batch, first, first + rows);
    for (int i = 0; i < rows && emits(batch); i++) {
        emit_piece(batch, &pieces[i], room);
    }
}

static bool needs_sheet(const row_batch *batch, int slot) {
    return slot != SB_NO_SLOT && batch->lanes.count >= SB_FEWEST_LINES &&
           sb_lies_across(batch->strides[slot], batch->work->job->operands[slot].last_stride);
}

static void move_sheet(const row_batch *batch, int slot, bool writes, sb_scalar *dense) {
    const sb_operand *operand = &batch->work->job->operands[slot];
    const sb_sheet sheet = {operand->type,
                            operand->data + batch->offsets[slot],
                            batch->lanes.count,
                            batch->strides[slot],
                            batch->work->job->columns,
                            operand->last_stride};
    sb_move_sheet(sheet, writes, dense, batch->work->span);
}

static void do_short_batch(row_batch *batch, scratch *room) {
    const row_work *work = batch->work;
    const int rows = batch->lanes.count, inputs = work->entry->inputs,
              output = work->job->rows.per_column;
    SB_CACHE_ALIGNED sb_scalar sheets[inputs + 1][rows * work->span];
    for (int i = 0; i < inputs; i++) {
        batch->input_sheets[i] = needs_sheet(batch, SB_SLOT_ARGS + i) ? sheets[i] : NULL;
        if (batch->input_sheets[i]) {
            sb_fill(sheets[i], rows * work->span, -SB_INFINITY);
            move_sheet(batch, SB_SLOT_ARGS + i, false, sheets[i]);
        }
    }
    batch->output_sheet = needs_sheet(batch, output) ? sheets[inputs] : NULL;
    for (int row = 0; row < rows; row += work->at_once) {
        do_short_rows(batch, row, sb_fewer(rows - row, work->at_once), room);
    }
    if (batch->output_sheet) {
        move_sheet(batch, output, true, sheets[inputs]);
    }
}

static void do_batch(row_batch *batch, scratch *room) {
    const int64_t columns = batch->work->job->columns;
    prepare_batch(batch);
    if (columns <= SB_NARROW_ROW) {
        do_narrow_rows(batch, room);
    } else if (columns <= CHUNK) {
        do_short_batch(batch, room);
    }
    for (int row = 0; columns > CHUNK && row < batch->lanes.count; row++) {
        sum_long_row(batch, row);
        finish_rows(batch, row, row + 1);
        if (emits(batch)) {
            emit_long_row(batch, row);
        }
    }
}

static void close_batch(const row_batch *batch, sb_pairwise *total, sb_tally *bad) {
    const sb_job *job = batch->work->job;
    const int slot = job->rows.per_row;
    for (int row = 0; row < batch->lanes.count; row++) {
        const sb_row_fate fate = batch->fates[row];
        const sb_scalar value = sb_weighted(fate, batch->lanes.values[row], batch->weights[row]);
        sb_tally_add(bad, fate == SB_ROW_BAD, offset_of(batch, SB_SLOT_INDEX, row));
        if (job->reduction != SB_REDUCE_NONE) {
            sb_pairwise_add(total, (double)value, false);
        } else if (slot != SB_NO_SLOT) {
            sb_write_scalar(&job->operands[slot], offset_of(batch, slot, row), value);
        }
    }
}

static void run_row_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    row_work *work = data;
    row_batch batch = {0};
    scratch room;
    sb_pairwise total;
    sb_walk walk;
    total.count = 0;
    room.staged_column = -1;
    for (sb_walk_start(&walk, work->job, 1, begin); begin < end; pass_batch(&walk, &batch)) {
        begin += find_batch(work, &walk, end - begin, &batch);
        do_batch(&batch, &room);
        close_batch(&batch, &total, bad);
    }
    work->totals[task] = sb_pairwise_total(&total, false);
}

static double share_of_denominator(const row_batch *batch, int row) {
    const sb_job *job = batch->work->job;
    const sb_scalar weight = factor_of(batch, job->rows.weights, row);
    return batch->work->entry->labels < 0
               ? sb_denominator_term(job->reduction, weight)
               : sb_labelled_term(job->reduction, weight, &job->operands[job->rows.shared],
                                  label_of(batch, row));
}

static void sum_weights(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    row_work *work = data;
    row_batch batch;
    sb_pairwise total;
    sb_walk walk;
    (void)bad;
    total.count = 0;
    for (sb_walk_start(&walk, work->job, 1, begin); begin < end; pass_batch(&walk, &batch)) {
        begin += find_batch(work, &walk, end - begin, &batch);
        for (int row = 0; row < batch.lanes.count; row++) {
            sb_pairwise_add(&total, share_of_denominator(&batch, row), false);
        }
    }
    work->totals[task] = sb_pairwise_total(&total, false);
}

static double sum_over_rows(row_work *work, int64_t row_size, sb_range_work *add) {
    const size_t tasks = work->run_ranges(work->job, work->job->loop->count, row_size, add, work);
    return sb_sum_of_tasks(work->totals, tasks);
}

sb_code sb_run_rows(const sb_row_entry *entry, const sb_job *job, sb_range_runner *run_ranges) {
    /* A part of a row must be worth waking a thread three times. */
    enum { LEAST_PART = 1 << 15 };
    row_work work;
    work.entry = entry;
    work.job = job;
    work.run_ranges = run_ranges;
    for (work.span = 16; work.span < job->columns && work.span < CHUNK;) {
        work.span *= 2;
    }
    work.group = sb_fewer(work.span, WIDEST_GROUP);
    work.at_once = sb_fewer(CHUNK / work.span, SB_ROW_BATCH);
    work.splits =
        job->loop->count < job->threads && 2 * job->loop->count <= job->columns / LEAST_PART;
    work.denominator = sb_sums_denominator(job, work.entry->labels >= 0)
                           ? sum_over_rows(&work, 4, sum_weights)
                           : sb_plain_denominator(job);
    const double total = sum_over_rows(&work, work.splits ? 0 : job->columns + 32, run_row_range);
    if (job->reduction != SB_REDUCE_NONE) {
        sb_write_scalar(&job->operands[job->rows.per_row], 0,
                        sb_reduced_loss(total, work.denominator));
    }
    return SB_OK;
}
