/* The neighbour driver. Threads share out the short rows, and then each long row's edges. */
#include "tasks.h"
#include "walk.h"

enum {
    TILE = 1024,        /* ranks that are held at once */
    LONG_ROW = 1 << 16, /* edges */
    EDGE_COST = 4,      /* in elements */
    ROW_COST = 16,      /* likewise, beside its edges */
    ROWS_AHEAD = 4      /* how far prefetching runs */
};

typedef struct {
    const sb_job *job;
    sb_range_runner *run_ranges;
    graph_layout layout;
    graph_problem *problems;
    graph_row *rows;
    int64_t *starts; /* each row's count of kept edges; then their running sum */
} graph_work;

static size_t workspace_size(const sb_job *job) {
    const graph_layout layout = layout_of(job);
    return (size_t)layout.problems * sizeof(graph_problem) +
           (size_t)layout.rows * sizeof(graph_row) + (size_t)(layout.rows + 1) * sizeof(int64_t);
}

/* Some adjacent edges of one row. */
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

/* The last of BINS + 1 takes the ranks that are out of the running. */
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

/* `sum` is the COUNTING of the row's edges before the span. */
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

static void open_rows(void *data, size_t task, int64_t begin, int64_t end, sb_tally *bad) {
    const graph_work *work = data;
    (void)task, (void)bad;
    for (int64_t row = begin; row < end; row++) {
        const int64_t problem = problem_of(&work->layout, row);
        work->starts[row] = open_row(&work->layout, &work->problems[problem],
                                     row - problem * work->layout.nodes, &work->rows[row]);
    }
}

/* Rows lie anywhere in the graph, so each would start with a miss. */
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
