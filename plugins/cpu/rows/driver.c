/* The row driver. Rows are prepared in batches. As many as fit in a chunk are then summed,
 * finished and emitted while their terms are in the first-level cache. */
#include "kernel/drivers/row_causes.h"
#include "long_rows.h"
#include "short_rows.h"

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

static const char *start_of(const row_batch *batch, int slot, int row) {
    const char *data = batch->work->job->operands[slot].data;
    return data ? data + offset_of(batch, slot, row) : NULL;
}

__attribute__((noinline)) static int cause_of(const row_batch *batch, int row) {
    const sb_job *job = batch->work->job;
    const sb_row_entry *entry = batch->work->entry;
    const bool bad_label = entry->labels >= 0 && batch->lanes.labels[row] < 0;
    sb_bad_row bad = {job->operands,
                      job->rows,
                      job->columns,
                      entry->inputs,
                      .output = start_of(batch, job->rows.per_column, row),
                      .bad_label = bad_label ? SB_SLOT_ARGS + entry->labels : SB_NO_SLOT,
                      .valid = batch->lanes.valid >> row & 1,
                      .weight = batch->weights[row],
                      .value = batch->lanes.values[row]};
    for (int input = 0; input < entry->inputs; input++) {
        bad.input[input] = start_of(batch, SB_SLOT_ARGS + input, row);
    }
    return job->check == SB_CHECK_ARGUMENTS ? sb_row_cause(&bad) : SB_CAUSE_ARGUMENT;
}

static void close_batch(const row_batch *batch, sb_pairwise *total, sb_tally *bad) {
    const sb_job *job = batch->work->job;
    const int slot = job->rows.per_row;
    for (int row = 0; row < batch->lanes.count; row++) {
        const sb_row_fate fate = batch->fates[row];
        const sb_scalar value = sb_weighted(fate, batch->lanes.values[row], batch->weights[row]);
        if (fate == SB_ROW_BAD) {
            sb_tally_add_cause(bad, 1, offset_of(batch, SB_SLOT_INDEX, row), cause_of(batch, row));
        }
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
