/* A call of labor_sample on the GPU. A row with over 1 / SHARES of the call's edges is called a
 * hub, and is cut into pieces for many warps. Any other row is called short. */
#pragma once

#include "cuda/status.cuh"
#include "spans.cuh"

namespace {

constexpr int64_t SHARES = 8192;
constexpr uint32_t LEAST_SHARE = 128;
/* A launch lasts as long as its longest piece, so pieces are shorter than a hub's least size. */
constexpr int PIECES_PER_SHARE = 2;
constexpr int64_t MOST_PIECES = 4096; /* of one hub */

struct graph_hub {
    int64_t row;
    unsigned long long sum; /* with `peak` and `bins`, the tally of its pieces */
    uint32_t peak;
    uint32_t first_piece, pieces, piece_length, finished;
    uint32_t bins[BINS];
};

struct graph_piece {
    uint64_t sum; /* its COUNTING, once the hub is READY */
    uint32_t hub;
    uint32_t lowest_digit; /* no rank has a lower first one */
};

struct graph_totals {
    unsigned long long edges;
    uint32_t hubs, pieces;
};

struct graph_job {
    graph_layout layout;
    unsigned piece_blocks, block_rows;
    uint64_t row_blocks; /* of one launch */
    sb_status status;
    graph_totals *totals;
    graph_problem *problems;
    graph_row *rows;
    int64_t *starts; /* each row's count of kept edges; then their running sum */
    graph_hub *hubs;
    graph_piece *pieces;
    int64_t *for_scan;
};

/* `edges` divided by `parts`, rounded up to a multiple of the warp size. */
SB_DEVICE uint64_t part_of(uint64_t edges, uint64_t parts) {
    return sb_divide_up(edges, parts * SB_WARP) * SB_WARP;
}

/* The most edges in a short row. */
SB_DEVICE uint32_t share_of(const graph_job &job) {
    const uint64_t share = part_of(job.totals->edges, SHARES);
    return share < LEAST_SHARE ? LEAST_SHARE
           : share < INT32_MAX ? static_cast<uint32_t>(share)
                               : INT32_MAX;
}

SB_DEVICE const graph_problem *graph_of(const graph_job &job, int64_t row) {
    return &job.problems[problem_of(&job.layout, row)];
}

SB_DEVICE int64_t start_of(const graph_job &job, int64_t row) {
    return job.starts[row] - job.starts[problem_of(&job.layout, row) * job.layout.nodes];
}

} // namespace
