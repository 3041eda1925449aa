/* The row driver. Rows are prepared in batches. As many as fit in a chunk are then summed,
 * finished and emitted while their terms are in the first-level cache. */
#include "kernel/drivers/row_causes.h"
#include "label_rows.h"
#include "long_sheets.h"
#include "short_rows.h"

static void do_long_rows(row_batch *batch) {
    for (int row = 0; row < batch->lanes.count; row++) {
        if (!batch->lanes.restored) {
            sum_long_row(batch, row);
            finish_rows(batch, row, row + 1);
        }
        if (emits(batch)) {
            emit_long_row(batch, row);
        }
    }
}

static void do_batch(row_batch *batch, scratch *buffers) {
    const int64_t columns = batch->work->job->columns;
    prepare_batch(batch);
    if (batch->lanes.restored) {
        restore_stats(batch);
    }
    if (suits_label_rows(batch)) {
        do_label_rows(batch);
    } else if (columns <= SB_NARROW_ROW) {
        do_narrow_rows(batch, buffers);
    } else if (columns <= CHUNK) {
        do_short_batch(batch, buffers);
    } else if (batch->work->grain > 1 && batch->lanes.count >= SB_FEWEST_LINES) {
        do_long_sheets(batch, buffers);
    } else {
        do_long_rows(batch);
    }
    if (batch->work->stats != SB_NO_SLOT && !batch->lanes.restored) {
        save_stats(batch);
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
                      reads_only_labels(entry) ? 1 : entry->inputs,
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

static void close_batch(const row_batch *batch, double *terms, sb_tally *bad) {
    const sb_job *job = batch->work->job;
    const int slot = job->rows.per_row;
    sb_row_values values;
    for (int row = 0; row < SB_ROW_BATCH; row += SB_LANES) {
        sb_store(values + row, sb_load(batch->lanes.values + row) * sb_load(batch->weights + row));
    }
    for (uint32_t rest = unusual_rows(batch); rest; rest &= rest - 1) {
        const int row = __builtin_ctz(rest);
        values[row] = sb_filler_for(fate_of(batch, row));
        if (fate_of(batch, row) == SB_ROW_BAD) {
            sb_tally_add_cause(bad, 1, offset_of(batch, SB_SLOT_INDEX, row), cause_of(batch, row));
        }
    }
    for (int row = 0; row < SB_ROW_BATCH; row++) {
        terms[row] = (double)values[row];
    }
    if (job->reduction == SB_REDUCE_NONE && slot != SB_NO_SLOT) {
        sb_stage_out(&job->operands[slot], batch->offsets[slot], batch->strides[slot],
                     batch->lanes.count, values);
    }
}

static void find_shares(const row_batch *batch, double *terms) {
    const int reduction = batch->work->job->reduction;
    const bool labelled = batch->work->entry->labels >= 0;
    for (int row = 0; row < batch->lanes.count; row++) {
        terms[row] = sb_labelled_term(reduction, batch->weights[row], batch->lanes.labels[row],
                                      labelled ? batch->lanes.label_shared[row] : 1);
    }
}

/* A whole batch that lies on a node of the tree goes in at once. */
static void add_terms(sb_pairwise *total, double *terms, int count) {
    if (count < SB_ROW_BATCH || total->count % SB_ROW_BATCH != 0) {
        for (int row = 0; row < count; row++) {
            sb_pairwise_add(total, terms[row], false);
        }
        return;
    }
    SB_UNROLL
    for (ptrdiff_t i = 0; i < SB_ROW_BATCH - 1; i++) {
        terms[i] = terms[2 * i % SB_ROW_BATCH] + terms[(2 * i + 1) % SB_ROW_BATCH];
    }
    sb_pairwise_add_node(total, terms[SB_ROW_BATCH - 2], __builtin_ctz(SB_ROW_BATCH), false);
}

static void run_row_range(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    row_work *work = data;
    row_batch batch = {.lanes.restored = sb_is_backward(work->job)};
    scratch buffers;
    sb_pairwise totals[TOTALS];
    sb_walk walk;
    begin *= work->grain;
    end = end * work->grain < work->job->loop->count ? end * work->grain : work->job->loop->count;
    totals[LOSSES].count = totals[SHARES].count = 0;
    open_scratch(&buffers);
    for (sb_walk_start(&walk, work->job, 1, begin); begin < end; pass_batch(&walk, &batch)) {
        double terms[SB_ROW_BATCH] = {0};
        begin += find_batch(work, &walk, end - begin, &batch);
        if (work->weights_only) {
            read_weights(&batch);
        } else {
            do_batch(&batch, &buffers);
            close_batch(&batch, terms, bad);
        }
        if (work->wanted[LOSSES]) {
            add_terms(&totals[LOSSES], terms, batch.lanes.count);
        }
        if (work->wanted[SHARES]) {
            find_shares(&batch, terms);
            add_terms(&totals[SHARES], terms, batch.lanes.count);
        }
    }
    for (int total = 0; total < TOTALS; total++) {
        work->totals[total][task] = sb_pairwise_total(&totals[total], false);
    }
}

/* One pass over the rows, which sets the totals that are wanted. */
static void run_rows(row_work *work, int64_t row_size, double totals[TOTALS]) {
    const sb_job *job = work->job;
    const size_t tasks = work->run_ranges(job, (job->loop->count + work->grain - 1) / work->grain,
                                          work->grain * row_size, run_row_range, work);
    for (int total = 0; total < TOTALS; total++) {
        if (work->wanted[total]) {
            totals[total] = sb_sum_of_tasks(work->totals[total], tasks);
        }
    }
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
    work.grain = goes_in_long_sheets(job) ? SB_ROW_BATCH : 1;
    work.stats = sb_stats_slot(job, SB_OF_ROWS);
    double totals[TOTALS] = {0, sb_plain_denominator(job)};
    work.wanted[LOSSES] = false;
    work.wanted[SHARES] = sb_sums_denominator(job, entry->labels >= 0);
    work.weights_only = work.wanted[SHARES] && job->rows.per_column != SB_NO_SLOT;
    if (work.weights_only) {
        run_rows(&work, 4, totals);
        work.weights_only = work.wanted[SHARES] = false;
    }
    work.wanted[LOSSES] = job->reduction != SB_REDUCE_NONE;
    work.divisor = sb_divisor_for(job, totals[SHARES]);
    run_rows(&work, work.splits ? 0 : job->columns + 32, totals);
    if (work.wanted[LOSSES]) {
        const bool undefined = totals[SHARES] == 0 && sb_is_nan_if_empty(job);
        sb_write_reduced(sb_reduced_of(job), undefined ? (double)NAN : totals[LOSSES],
                         totals[SHARES]);
    }
    return SB_OK;
}
