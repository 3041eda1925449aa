/* The neighbour driver. Threads share out the short rows, and then each long row's edges. */
#pragma once

#include "long_rows.h"
#include "plugins/cpu/walk.h"
#include "short_rows.h"

static size_t workspace_size(const sb_job *job) {
    const graph_layout layout = layout_of(job);
    return (size_t)layout.problems * sizeof(graph_problem) +
           (size_t)layout.rows * sizeof(graph_row) + (size_t)(layout.rows + 1) * sizeof(int64_t);
}

static void open_rows(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const graph_work *work = data;
    (void)task, (void)bad;
    for (int64_t row = begin; row < end; row++) {
        const int64_t problem = problem_of(&work->layout, row);
        work->starts[row] = open_row(&work->layout, &work->problems[problem],
                                     row - problem * work->layout.nodes, &work->rows[row]);
    }
}

static void run_rows(graph_work *work, sb_range_work *short_rows,
                     void (*one_long_row)(const graph_work *, int64_t)) {
    int64_t short_edges = 0;
    for (int64_t row = 0; row < work->layout.rows; row++) {
        if (work->rows[row].degree > LONG_ROW) {
            one_long_row(work, row);
        } else {
            short_edges += work->rows[row].degree;
        }
    }
    const int64_t cost = ROW_COST + EDGE_COST * short_edges / (work->layout.rows + 1);
    work->run_ranges(work->job, work->layout.rows, cost, short_rows, work);
}

static void close_problems(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const graph_work *work = data;
    const graph_layout *layout = &work->layout;
    const int64_t items = closing_items(layout);
    (void)task;
    for (int64_t problem = begin / items; problem * items < end; problem++) {
        const graph_problem *graph = &work->problems[problem];
        const int64_t first = problem * layout->nodes, *starts = work->starts + first;
        const int64_t stop = end - problem * items < items ? end - problem * items : items;
        int64_t at = begin > problem * items ? begin - problem * items : 0;
        for (; at < stop && at <= layout->nodes; at++) {
            if (close_row(layout, graph, work->rows + first, starts, at)) {
                sb_tally_add(bad, 1, first + at - 1);
            }
        }
        const int64_t unused = layout->nodes + 1 + starts[layout->nodes] - starts[0];
        for (at = at > unused ? at : unused; at < stop; at++) {
            put_padding(layout, graph, at - layout->nodes - 1);
        }
    }
}

static sb_code run(const sb_job *job, sb_range_runner *run_ranges) {
    graph_work work = {job, run_ranges, layout_of(job), job->workspace};
    const graph_layout *layout = &work.layout;
    work.rows = (graph_row *)(work.problems + layout->problems);
    work.starts = (int64_t *)(work.rows + layout->rows);
    sb_walk walk;
    sb_walk_start(&walk, job, 1, 0);
    for (int64_t problem = 0; problem < layout->problems; problem++, sb_walk_next(&walk)) {
        open_problem((sb_problem){job->operands, walk.offset}, &work.problems[problem]);
    }
    run_ranges(job, layout->rows, ROW_COST, open_rows, &work);
    if (layout->weighted || layout->by_chance) {
        run_rows(&work, size_short_rows, size_long_row);
    }
    for (int64_t row = 0, sum = 0; row <= layout->rows; row++) {
        const int64_t count = row < layout->rows ? work.starts[row] : 0;
        work.starts[row] = sum;
        sum += count;
    }
    if (layout->capacity > 0) {
        run_rows(&work, write_short_rows, write_long_row);
    }
    run_ranges(job, layout->problems * closing_items(layout), EDGE_COST, close_problems, &work);
    return SB_OK;
}
