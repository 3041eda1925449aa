/* Ranks, counts and writes a span, which is a range of adjacent edges in one row. */
#pragma once

#include "../rows.h"
#include "plugins/cpu/tasks.h"

enum {
    TILE = 1024,        /* ranks that are held at once */
    LONG_ROW = 1 << 16, /* edges */
    EDGE_COST = 4,      /* in elements */
    ROW_COST = 16       /* likewise, beside its edges */
};

typedef struct {
    const sb_job *job;
    sb_range_runner *run_ranges;
    graph_layout layout;
    graph_problem *problems;
    graph_row *rows;
    int64_t *starts; /* each row's count of kept edges; then their running sum */
} graph_work;

typedef struct {
    const graph_layout *layout;
    const graph_problem *graph;
    const graph_row *row;
    int64_t begin, end;
    int64_t held; /* where the tile in `ranks` begins, or -1 */
    uint32_t ranks[TILE];
} edge_span;

static void open_span(const graph_work *work, int64_t row, int64_t begin, int64_t end,
                      edge_span *span) {
    span->layout = &work->layout;
    span->graph = &work->problems[problem_of(&work->layout, row)];
    span->row = &work->rows[row];
    span->begin = span->row->first + begin;
    span->end = span->row->first + end;
    span->held = -1;
}

static void gather_edges(const graph_layout *layout, const graph_problem *graph, int64_t first,
                         int count, int64_t *neighbours, float *weights) {
    const char *source = address_of(layout, graph, IN_INDICES, first);
    const int64_t stride = layout->strides[IN_INDICES];
    if (layout->types[IN_INDICES] == SB_INT32) {
        for (int i = 0; i < count; i++) {
            neighbours[i] = *(const int32_t *)(source + i * stride);
        }
    } else {
        for (int i = 0; i < count; i++) {
            neighbours[i] = integer_at(layout, graph, IN_INDICES, first + i);
        }
    }
    for (int i = 0; layout->weighted && i < count; i++) {
        weights[i] = weight_at(layout, graph, first + i);
    }
    memset(neighbours + count, 0, SB_LANES * sizeof *neighbours);
    memset(weights + count, 0, SB_LANES * sizeof *weights);
}

/* Returns the length of the tile. */
static int hold_ranks(edge_span *span, int64_t at) {
    const int count = span->end - at < TILE ? (int)(span->end - at) : TILE;
    if (span->held == at) {
        return count;
    }
    int64_t neighbours[TILE + SB_LANES];
    float weights[TILE + SB_LANES];
    gather_edges(span->layout, span->graph, at, count, neighbours, weights);
    for (int i = 0; i < count; i += SB_LANES) {
        sb_word64 ids;
        memcpy(&ids, neighbours + i, sizeof ids);
        const sb_real weight = span->layout->weighted ? sb_load(weights + i) : sb_const(1);
        const sb_word ranks =
            ranks_of(span->layout, &span->graph->prepared, span->row, ids, weight);
        sb_store(span->ranks + i, sb_as_real(ranks));
    }
    span->held = at;
    return count;
}

static uint64_t count_ranks(edge_span *span) {
    uint64_t sum = 0;
    for (int64_t at = span->begin; at < span->end; at += TILE) {
        for (int i = 0, count = hold_ranks(span, at); i < count; i++) {
            sum += count_of_rank(span->row, span->ranks[i]);
        }
    }
    return sum;
}

static edge_tally tally_span(edge_span *span) {
    edge_tally tally = {0, 0};
    if (span->row->stage == COUNTING) {
        tally.sum = count_ranks(span);
        return tally;
    }
    for (int64_t edge = span->begin; edge < span->end; edge++) {
        tally_weight(span->row, weight_at(span->layout, span->graph, edge), &tally);
    }
    return tally;
}

/* `bins` has BINS + 1 entries. The last counts the ranks that earlier digits have ruled out. */
static void fill_bins(edge_span *span, uint32_t *bins) {
    const graph_row row = *span->row;
    memset(bins, 0, (BINS + 1) * sizeof *bins);
    for (int64_t at = span->begin; at < span->end; at += TILE) {
        for (int i = 0, count = hold_ranks(span, at); i < count; i++) {
            const uint32_t bin = bin_of(&row, span->ranks[i]);
            bins[bin < BINS ? bin : BINS]++;
        }
    }
}

static void pick_bin(const uint32_t *bins, graph_row *row) {
    uint32_t bin = 0, before = 0;
    while (bin < BINS - 1 && before + bins[bin] < row->ties) {
        before += bins[bin++];
    }
    narrow_row(bin, before, bins[bin], row);
}

static int64_t start_of(const graph_work *work, int64_t row) {
    return work->starts[row] - work->starts[problem_of(&work->layout, row) * work->layout.nodes];
}

/* `sum` is what the stage COUNTING gave for the row's edges before the span. */
static void write_span(edge_span *span, int64_t row_start, uint64_t sum) {
    const graph_row row = *span->row;
    int64_t place = row_start + kept_of(&row, sum);
    uint32_t ties = (uint32_t)(sum >> 32);
    const uint32_t highest = row.cut - (row.ties == 0);
    for (int64_t at = span->begin; at < span->end; at += TILE) {
        uint16_t within[TILE]; /* the cut */
        int found = 0;
        for (int i = 0, count = hold_ranks(span, at); i < count; i++) {
            within[found] = (uint16_t)i;
            found += span->ranks[i] <= highest;
        }
        for (int i = 0; i < found && place < span->layout->capacity; i++) {
            if (span->ranks[within[i]] < row.cut || ties++ < row.ties) {
                put_edge(span->layout, span->graph, place++, at + within[i], row.scale);
            }
        }
    }
}
