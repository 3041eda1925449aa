/* A row that is so long that all threads share its edges. */
#pragma once

#include "spans.h"

typedef struct {
    const graph_work *work;
    int64_t row;
    edge_tally tallies[SB_MAX_TASKS];
    uint32_t bins[BINS];
} long_row;

static void sweep_piece(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    long_row *shared = data;
    edge_span span;
    (void)bad;
    open_span(shared->work, shared->row, begin, end, &span);
    if (span.row->stage != SELECTING) {
        shared->tallies[task] =
            span.row->stage == READY ? (edge_tally){count_ranks(&span), 0} : tally_span(&span);
        return;
    }
    uint32_t bins[BINS + 1];
    fill_bins(&span, bins);
    for (int bin = 0; bin < BINS; bin++) {
        __atomic_fetch_add(&shared->bins[bin], bins[bin], __ATOMIC_RELAXED);
    }
}

static void write_piece(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const long_row *shared = data;
    edge_span span;
    uint64_t sum = 0;
    (void)bad;
    for (size_t earlier = 0; earlier < task; earlier++) {
        sum += shared->tallies[earlier].sum;
    }
    open_span(shared->work, shared->row, begin, end, &span);
    write_span(&span, start_of(shared->work, shared->row), sum);
}

static size_t run_pieces(long_row *shared, sb_range_work *sweep) {
    const graph_work *work = shared->work;
    return work->run_ranges(work->job, work->rows[shared->row].degree, EDGE_COST, sweep, shared);
}

static void size_long_row(const graph_work *work, int64_t row) {
    long_row shared = {work, row};
    const int64_t fanout = work->problems[problem_of(&work->layout, row)].fanout;
    while (work->rows[row].stage <= COUNTING) {
        edge_tally all = {0, 0};
        for (size_t task = run_pieces(&shared, sweep_piece); task-- > 0;) {
            all.sum += shared.tallies[task].sum;
            all.peak = shared.tallies[task].peak > all.peak ? shared.tallies[task].peak : all.peak;
        }
        work->starts[row] = advance_row(&work->layout, fanout, all, &work->rows[row]);
    }
}

static void write_long_row(const graph_work *work, int64_t row) {
    long_row shared = {work, row};
    while (work->rows[row].stage == SELECTING) {
        memset(shared.bins, 0, sizeof shared.bins);
        run_pieces(&shared, sweep_piece);
        pick_bin(shared.bins, &work->rows[row]);
    }
    /* A single piece needs no count of those before it. */
    if (work->job->threads > 1 || work->job->parallel_for) {
        run_pieces(&shared, sweep_piece);
    }
    run_pieces(&shared, write_piece);
}
