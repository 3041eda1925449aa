/* Rows that are short enough for one thread to handle alone. */
#pragma once

#include "spans.h"

enum { ROWS_AHEAD = 4 }; /* how far prefetching runs */

/* Rows lie anywhere in the graph, so each would otherwise start with a cache miss. */
static void prefetch_row(const graph_work *work, const graph_problem *graph, int64_t row) {
    const int64_t first = work->rows[row].first;
    __builtin_prefetch(address_of(&work->layout, graph, IN_INDICES, first));
    __builtin_prefetch(address_of(&work->layout, graph, IN_INDICES, first) + SB_CACHE_LINE);
    if (work->layout.weighted) {
        __builtin_prefetch(address_of(&work->layout, graph, IN_WEIGHTS, first));
    }
}

/* Opens the whole of a row, unless it is long or at a stage past `last_stage`. */
static bool open_short_row(const graph_work *work, int64_t row, int64_t end, int last_stage,
                           edge_span *span) {
    if (work->rows[row].degree > LONG_ROW || work->rows[row].stage > last_stage) {
        return false;
    }
    open_span(work, row, 0, work->rows[row].degree, span);
    if (row + ROWS_AHEAD < end && work->layout.edges > 0) {
        prefetch_row(work, span->graph, row + ROWS_AHEAD);
    }
    return true;
}

static void size_short_rows(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const graph_work *work = data;
    edge_span span;
    (void)task, (void)bad;
    for (int64_t row = begin; row < end; row++) {
        while (open_short_row(work, row, end, COUNTING, &span)) {
            work->starts[row] =
                advance_row(&work->layout, span.graph->fanout, tally_span(&span), &work->rows[row]);
        }
    }
}

static void write_short_rows(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const graph_work *work = data;
    edge_span span;
    uint32_t bins[BINS + 1];
    (void)task, (void)bad;
    for (int64_t row = begin; row < end; row++) {
        if (open_short_row(work, row, end, READY, &span)) {
            while (span.row->stage == SELECTING) {
                fill_bins(&span, bins);
                pick_bin(bins, &work->rows[row]);
            }
            write_span(&span, start_of(work, row), 0);
        }
    }
}
