/* The neighbour driver: opens the rows, finds how many edges each keeps, scans those counts, and
 * then selects and writes the edges. */
#pragma once

/* clang-format off */
#include "job.cuh"
#include "hubs.cuh"
#include "short_rows.cuh"
/* clang-format on */

namespace {

/* About what a large GPU holds at once; each idle block beyond that adds to every launch. */
constexpr int64_t MOST_PIECE_BLOCKS = 768;
/* If there would be fewer blocks than this, each block takes fewer short rows. */
constexpr int64_t ENOUGH_BLOCKS = 1024;
/* For each multiprocessor. Kernels with short rows need more registers. */
constexpr int ROW_RESIDENTS = 4;
#if __CUDA_ARCH__ == 750
constexpr int PIECE_RESIDENTS = 4; /* all that it holds */
#else
constexpr int PIECE_RESIDENTS = 6;
#endif

struct problem_job {
    graph_totals *totals;
    graph_problem *problems;
    sb_grid<SLOTS> grid;
};

__global__ void __launch_bounds__(SB_THREADS)
    open_problems(const __grid_constant__ problem_job job) {
    const uint64_t problem = sb_thread_number();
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
    const int64_t row = sb_thread_number();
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

/* In these two, the first blocks take short rows and the others take pieces. */
__global__ void __launch_bounds__(SB_THREADS, ROW_RESIDENTS)
    size_rows(const __grid_constant__ graph_job job) {
    if (blockIdx.x < job.row_blocks) {
        size_short_rows(job);
        return;
    }
    for_pieces(job, [&](edge_span &span, graph_hub &hub, graph_piece &) {
        if (span.row.stage <= COUNTING) {
            size_piece(job, hub, span, tally_span(span));
        }
    });
}

__global__ void __launch_bounds__(SB_THREADS, ROW_RESIDENTS)
    write_edges(const __grid_constant__ graph_job job) {
    if (blockIdx.x < job.row_blocks) {
        write_short_rows(job);
        return;
    }
    for_pieces(job, [&](edge_span &span, graph_hub &hub, graph_piece &piece) {
        write_piece(job, span, hub, &piece);
    });
}

__global__ void __launch_bounds__(SB_THREADS, PIECE_RESIDENTS)
    select_in_hubs(const __grid_constant__ graph_job job) {
    for_pieces(job, [&](edge_span &span, graph_hub &hub, graph_piece &piece) {
        if (span.row.stage == SELECTING) {
            select_in_piece(job, span, hub, piece);
        }
    });
}

__global__ void __launch_bounds__(SB_THREADS, PIECE_RESIDENTS)
    count_pieces(const __grid_constant__ graph_job job) {
    for_pieces(job, [&](edge_span &span, graph_hub &, graph_piece &piece) {
        piece.sum = count_span(span);
    });
}

__global__ void __launch_bounds__(SB_THREADS)
    close_problems(const __grid_constant__ graph_job job) {
    const graph_layout *layout = &job.layout;
    const int64_t items = closing_items(layout);
    const int64_t thread = sb_thread_number();
    const int64_t problem = layout->problems == 1 ? thread >= items : thread / items;
    sb_tally bad;
    if (problem < layout->problems) {
        const graph_problem *graph = &job.problems[problem];
        const int64_t at = thread - problem * items, place = at - layout->nodes - 1;
        const int64_t first = problem * layout->nodes, *starts = job.starts + first;
        if (place >= starts[layout->nodes] - starts[0]) {
            put_padding(layout, graph, place);
        } else if (place < 0 && close_row(layout, graph, job.rows + first, starts, at)) {
            bad.add(first + at - 1);
        }
    }
    sb_report(job.status, bad);
}

/* The scan has one more item than there are rows, and that last item gets the total. */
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
    const int64_t most_in_row = sb_divide_up(layout.edges, LEAST_SHARE / PIECES_PER_SHARE);
    const int64_t most_hubs = layout.edges > LEAST_SHARE ? min(layout.rows, SHARES) : 0;
    const int64_t most_pieces =
        min(most_hubs * min(most_in_row, MOST_PIECES), most_hubs + SHARES * PIECES_PER_SHARE);
    out.piece_blocks = min((most_pieces + SB_WARPS - 1) / SB_WARPS, MOST_PIECE_BLOCKS);
    out.block_rows = max(int64_t{SB_WARPS}, min(layout.rows / ENOUGH_BLOCKS, MOST_ROWS));
    take(workspace, out.totals, 1);
    take(workspace, out.problems, layout.problems);
    take(workspace, out.rows, layout.rows);
    take(workspace, out.starts, layout.rows + 1);
    take(workspace, out.hubs, most_hubs);
    take(workspace, out.pieces, most_pieces);
    take(workspace, out.for_scan, SB_SCAN_WORKSPACE<int64_t> / sizeof(int64_t));
    return workspace;
}

struct launcher {
    const sb_job *job;
    graph_job described;
    int error = cudaSuccess;

    void blocks(void (*kernel)(graph_job), uint64_t count) {
        error = error ? error : sb_launch(kernel, count, job, described);
    }

    void threads(void (*kernel)(graph_job), int64_t count) {
        blocks(kernel, sb_divide_up(count, SB_THREADS));
    }

    void pieces(void (*kernel)(graph_job), bool with_short_rows) {
        const int64_t rows = with_short_rows ? described.layout.rows : 0;
        described.row_blocks = sb_divide_up(rows, described.block_rows);
        blocks(kernel, described.row_blocks + described.piece_blocks);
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
    queue.threads(find_hubs, described.piece_blocks > 0 ? layout.rows : 0);
    const int stages = layout.weighted + layout.by_chance * (1 + layout.weighted);
    for (int stage = 0; stage < stages; stage++) {
        queue.pieces(size_rows, stage == 0);
    }
    const count_scan scan = {described.starts, static_cast<uint64_t>(layout.rows)};
    queue.error = queue.error ? queue.error : sb_scan(job, scan, scan.rows + 1, described.for_scan);
    if (layout.capacity > 0) {
        for (int digit = 0; digit < DIGITS && !layout.by_chance; digit++) {
            queue.pieces(select_in_hubs, false);
        }
        queue.pieces(count_pieces, false);
        queue.pieces(write_edges, true);
    }
    queue.threads(close_problems, layout.problems * closing_items(&layout));
    return queue.error;
}

} // namespace
