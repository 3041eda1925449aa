/* The neighbour driver. A warp takes a short row through all its stages. A row with more than an
 * even share of the job's edges is a hub: warps take its pieces, one stage to a launch, and the
 * last to finish advances it. So there are at most SHARES hubs and twice as many pieces in any job.
 */
#include "edge_spans.cuh"
#include "status.cuh"

namespace {

constexpr int64_t SHARES = 4096;

struct graph_hub {
    int64_t row;
    unsigned long long sum; /* with `peak` and `bins`, the tally of its pieces */
    uint32_t peak;
    uint32_t first_piece, pieces, finished;
    uint32_t bins[BINS];
};

struct graph_piece {
    uint64_t sum; /* its last tally */
    uint32_t hub;
};

struct graph_totals {
    unsigned long long edges;
    uint32_t hubs, pieces;
};

struct graph_job {
    graph_layout layout;
    int64_t most_hubs, most_pieces;
    int first_stage, last_stage; /* the hubs that a sweep takes */
    sb_status status;
    graph_totals *totals;
    graph_problem *problems;
    graph_row *rows;
    int64_t *starts; /* each row's count of kept edges; then their running sum */
    graph_hub *hubs;
    graph_piece *pieces;
    int64_t *for_scan;
};

struct problem_job {
    graph_totals *totals;
    graph_problem *problems;
    sb_grid<SLOTS> grid;
};

SB_DEVICE int64_t own_thread() {
    return int64_t{blockIdx.x} * SB_THREADS + threadIdx.x;
}

SB_DEVICE int64_t own_warp() {
    return int64_t{blockIdx.x} * WARPS + threadIdx.x / SB_WARP;
}

/* The edges in a piece, and the most in a short row. */
SB_DEVICE uint32_t share_of(const graph_job &job) {
    const uint64_t share = sb_divide_up(job.totals->edges, SHARES * SB_WARP) * SB_WARP;
    return share < TILE ? TILE : share < INT32_MAX ? static_cast<uint32_t>(share) : INT32_MAX;
}

__global__ void __launch_bounds__(SB_THREADS)
    open_problems(const __grid_constant__ problem_job job) {
    const uint64_t problem = own_thread();
    if (problem == 0) {
        *job.totals = {};
    }
    if (problem < job.grid.steps) {
        int64_t offsets[SLOTS];
        job.grid.locate(problem, offsets);
        open_problem({job.grid.operands, offsets}, &job.problems[problem]);
    }
}

__global__ void __launch_bounds__(SB_THREADS) open_rows(const __grid_constant__ graph_job job) {
    const int64_t row = own_thread();
    graph_row opened = {};
    if (row < job.layout.rows) {
        const int64_t problem = problem_of(&job.layout, row);
        job.starts[row] = open_row(&job.layout, &job.problems[problem],
                                   row - problem * job.layout.nodes, &opened);
        job.rows[row] = opened;
    }
    unsigned long long edges;
    sb_block_scan<unsigned long long>(opened.degree, edges);
    if (threadIdx.x == 0) {
        atomicAdd(&job.totals->edges, edges);
    }
}

/* The order of hubs varies from run to run, and shows in no result. */
__global__ void __launch_bounds__(SB_THREADS) find_hubs(const __grid_constant__ graph_job job) {
    const int64_t row = own_thread();
    const uint32_t degree = row < job.layout.rows ? job.rows[row].degree : 0, share = share_of(job);
    uint32_t hub = 0, first = 0, pieces = 0;
    if (degree > share) {
        pieces = (degree - 1) / share + 1;
        hub = atomicAdd(&job.totals->hubs, 1);
        first = atomicAdd(&job.totals->pieces, pieces);
        job.hubs[hub] = {row, 0, 0, first, pieces};
    }
    for (unsigned rest = __ballot_sync(SB_ALL_LANES, pieces > 0); rest; rest &= rest - 1) {
        const uint3 found = sb_from_lane(uint3{hub, first, pieces}, __ffs(rest) - 1);
        for (uint32_t piece = own_lane(); piece < found.z; piece += SB_WARP) {
            job.pieces[found.y + piece].hub = found.x;
        }
    }
}

SB_DEVICE edge_span span_of(const graph_job &job, int64_t row, uint32_t piece, uint32_t share) {
    edge_span span = {&job.layout, &job.problems[problem_of(&job.layout, row)], job.rows[row],
                      piece * share};
    span.end = min(span.begin + share, span.row.degree);
    return span;
}

__global__ void __launch_bounds__(SB_THREADS)
    size_short_rows(const __grid_constant__ graph_job job) {
    const int64_t row = own_warp();
    if (row >= job.layout.rows) {
        return;
    }
    edge_span span = span_of(job, row, 0, share_of(job));
    if (span.end < span.row.degree || span.row.stage > COUNTING) {
        return;
    }
    int64_t count = 0;
    while (span.row.stage <= COUNTING) {
        count = advance_row(&job.layout, span.graph->fanout, tally_span(span), &span.row);
    }
    if (own_lane() == 0) {
        job.rows[row] = span.row;
        job.starts[row] = count;
    }
}

/* Whether all other pieces of the hub have added to its tally. */
SB_DEVICE bool finishes_last(graph_hub &hub) {
    __threadfence();
    __syncwarp();
    const uint32_t before = own_lane() == 0 ? atomicInc(&hub.finished, hub.pieces - 1) : 0;
    const bool last = sb_from_lane(before, 0) == hub.pieces - 1;
    __threadfence();
    return last;
}

SB_DEVICE void select_in_piece(const graph_job &job, graph_hub &hub, edge_span &span) {
    uint32_t bins[BINS_PER_LANE], *shared = hub.bins + own_lane();
    fill_bins(span, bins);
    /* A hub's bins are transposed, so that each atomic covers one line. */
    SB_UNROLL
    for (int i = 0; i < BINS_PER_LANE; i++) {
        if (bins[i] > 0) {
            atomicAdd(shared + i * SB_WARP, bins[i]);
        }
    }
    if (finishes_last(hub)) {
        SB_UNROLL
        for (int i = 0; i < BINS_PER_LANE; i++) {
            bins[i] = atomicExch(shared + i * SB_WARP, 0);
        }
        pick_bin(bins, span.row);
        if (own_lane() == 0) {
            job.rows[hub.row] = span.row;
        }
    }
}

SB_DEVICE void size_piece(const graph_job &job, graph_hub &hub, edge_span &span, edge_tally tally) {
    if (own_lane() == 0) {
        atomicAdd(&hub.sum, tally.sum);
        atomicMax(&hub.peak, tally.peak);
    }
    if (finishes_last(hub) && own_lane() == 0) {
        tally = {atomicExch(&hub.sum, 0), atomicExch(&hub.peak, 0)};
        job.starts[hub.row] = advance_row(&job.layout, span.graph->fanout, tally, &span.row);
        job.rows[hub.row] = span.row;
    }
}

__global__ void __launch_bounds__(SB_THREADS) sweep_pieces(const __grid_constant__ graph_job job) {
    const int64_t piece = own_warp();
    if (piece >= job.totals->pieces) {
        return;
    }
    graph_hub &hub = job.hubs[job.pieces[piece].hub];
    edge_span span =
        span_of(job, hub.row, static_cast<uint32_t>(piece) - hub.first_piece, share_of(job));
    if (span.row.stage < job.first_stage || span.row.stage > job.last_stage) {
        return;
    }
    if (span.row.stage == SELECTING) {
        select_in_piece(job, hub, span);
        return;
    }
    const edge_tally tally = tally_span(span);
    if (span.row.stage == READY) {
        job.pieces[piece].sum = tally.sum;
    } else {
        size_piece(job, hub, span, tally);
    }
}

SB_DEVICE uint64_t sum_before(const graph_job &job, uint32_t first, uint32_t piece) {
    edge_tally tally = {0, 0};
    for (uint32_t earlier = first + own_lane(); earlier < piece; earlier += SB_WARP) {
        tally.sum += job.pieces[earlier].sum;
    }
    return merge_lanes(tally).sum;
}

/* The first warps take the pieces, and the others a row each. */
__global__ void __launch_bounds__(SB_THREADS) write_edges(const __grid_constant__ graph_job job) {
    const int64_t warp = own_warp();
    const bool is_piece = warp < job.most_pieces;
    int64_t row = warp - job.most_pieces;
    if (is_piece ? warp >= job.totals->pieces : row >= job.layout.rows) {
        return;
    }
    uint32_t piece = 0;
    uint64_t sum = 0;
    if (is_piece) {
        const graph_hub &hub = job.hubs[job.pieces[warp].hub];
        row = hub.row;
        piece = static_cast<uint32_t>(warp) - hub.first_piece;
        sum = sum_before(job, hub.first_piece, static_cast<uint32_t>(warp));
    }
    const int64_t start =
        job.starts[row] - job.starts[problem_of(&job.layout, row) * job.layout.nodes];
    edge_span span = span_of(job, row, piece, share_of(job));
    if (!is_piece && span.end < span.row.degree) {
        return;
    }
    while (span.row.stage == SELECTING) {
        uint32_t bins[BINS_PER_LANE];
        fill_bins(span, bins);
        pick_bin(bins, span.row);
    }
    write_span(span, start, sum);
}

__global__ void __launch_bounds__(SB_THREADS)
    close_problems(const __grid_constant__ graph_job job) {
    const graph_layout *layout = &job.layout;
    const int64_t items = closing_items(layout);
    const int64_t problem = layout->problems == 1 ? own_thread() >= items : own_thread() / items;
    sb_tally bad;
    if (problem < layout->problems) {
        const graph_problem *graph = &job.problems[problem];
        const int64_t at = own_thread() - problem * items, place = at - layout->nodes - 1;
        const int64_t first = problem * layout->nodes, *starts = job.starts + first;
        if (place >= starts[layout->nodes] - starts[0]) {
            put_padding(layout, graph, place);
        } else if (place < 0 && close_row(layout, graph, job.rows + first, starts, at)) {
            bad.add(first + at - 1);
        }
    }
    sb_report(job.status, bad);
}

/* One item more than there are rows takes the total. */
struct count_scan {
    using Value = int64_t;
    int64_t *starts;
    uint64_t rows;

    __device__ Value term(uint64_t row) const {
        return row < rows ? starts[row] : 0;
    }

    __device__ void emit(uint64_t row, Value before, Value) const {
        starts[row] = before;
    }
};

template <class Item> void take(uintptr_t &next, Item *&items, int64_t count) {
    items = reinterpret_cast<Item *>(next);
    next += static_cast<uintptr_t>(count) * sizeof(Item);
}

/* Returns where the workspace ends. */
uintptr_t describe(const sb_job *job, uintptr_t workspace, graph_job &out) {
    const graph_layout layout = out.layout = layout_of(job);
    const int64_t most_in_row = min(static_cast<int64_t>(sb_divide_up(layout.edges, TILE)), SHARES);
    out.most_hubs = most_in_row > 1 ? min(layout.rows, SHARES) : 0;
    out.most_pieces = min(out.most_hubs * most_in_row, SHARES + out.most_hubs);
    take(workspace, out.totals, 1);
    take(workspace, out.problems, layout.problems);
    take(workspace, out.rows, layout.rows);
    take(workspace, out.starts, layout.rows + 1);
    take(workspace, out.hubs, out.most_hubs);
    take(workspace, out.pieces, out.most_pieces);
    take(workspace, out.for_scan, SB_SCAN_WORKSPACE<int64_t> / sizeof(int64_t));
    return workspace;
}

struct launcher {
    const sb_job *job;
    graph_job described;
    int error = cudaSuccess;

    void threads(void (*kernel)(graph_job), int64_t count) {
        error = error ? error : sb_launch(kernel, sb_divide_up(count, SB_THREADS), job, described);
    }

    void warps(void (*kernel)(graph_job), int64_t count) {
        threads(kernel, count * SB_WARP);
    }

    void sweeps(int count, int first_stage, int last_stage) {
        described.first_stage = first_stage;
        described.last_stage = last_stage;
        for (int sweep = 0; sweep < count; sweep++) {
            warps(sweep_pieces, described.most_pieces);
        }
    }
};

size_t workspace_size(const sb_job *job) {
    graph_job described;
    return describe(job, 0, described);
}

int launch(const sb_job *job) {
    if (job->loop->count == 0) {
        return cudaSuccess;
    }
    launcher queue = {job};
    graph_job &described = queue.described;
    const graph_layout &layout = described.layout;
    describe(job, reinterpret_cast<uintptr_t>(job->workspace), described);
    described.status = sb_status::of(job);
    problem_job opening = {described.totals, described.problems};
    opening.grid.set(job);
    queue.error = sb_launch(open_problems, sb_divide_up(layout.problems, SB_THREADS), job, opening);
    queue.threads(open_rows, layout.rows);
    const int sizing_sweeps = layout.weighted + layout.by_chance * (1 + layout.weighted);
    queue.threads(find_hubs, described.most_hubs > 0 ? layout.rows : 0);
    queue.warps(size_short_rows, sizing_sweeps > 0 ? layout.rows : 0);
    queue.sweeps(sizing_sweeps, WEIGHING, COUNTING);
    const count_scan scan = {described.starts, static_cast<uint64_t>(layout.rows)};
    queue.error = queue.error ? queue.error : sb_scan(job, scan, scan.rows + 1, described.for_scan);
    if (layout.capacity > 0) {
        queue.sweeps(layout.by_chance ? 0 : DIGITS, SELECTING, SELECTING);
        queue.sweeps(1, READY, READY);
        queue.warps(write_edges, described.most_pieces + layout.rows);
    }
    queue.threads(close_problems, layout.problems * closing_items(&layout));
    return queue.error;
}

} // namespace
