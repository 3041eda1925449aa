/* The rows with very many edges. Each launch runs one stage, with a warp for each piece of a hub.
 * The warp that finishes last moves the hub on to its next stage. */
#pragma once

#include "job.cuh"

namespace {

/* The order of the hubs varies from run to run, but no result depends on it. */
__global__ void __launch_bounds__(SB_THREADS) find_hubs(const __grid_constant__ graph_job job) {
    const int64_t row = sb_thread_number();
    const uint32_t degree = row < job.layout.rows ? job.rows[row].degree : 0, share = share_of(job);
    uint32_t hub = 0, first = 0, pieces = 0;
    if (degree > share) {
        const uint32_t length = max(part_of(share, PIECES_PER_SHARE), part_of(degree, MOST_PIECES));
        pieces = (degree - 1) / length + 1;
        hub = atomicAdd(&job.totals->hubs, 1);
        first = atomicAdd(&job.totals->pieces, pieces);
        job.hubs[hub] = {row, 0, 0, first, pieces, length};
    }
    for (unsigned rest = __ballot_sync(SB_ALL_LANES, pieces > 0); rest; rest &= rest - 1) {
        const uint3 found = sb_from_lane(uint3{hub, first, pieces}, __ffs(rest) - 1);
        for (uint32_t piece = own_lane(); piece < found.z; piece += SB_WARP) {
            job.pieces[found.y + piece] = {0, found.x, 0};
        }
    }
}

/* Calls work(span, hub, piece). */
template <class Work> SB_DEVICE void for_pieces(const graph_job &job, Work work) {
    warp_memory *memory = own_memory();
    const uint32_t count = job.totals->pieces, warps = job.piece_blocks * SB_WARPS;
    for (uint32_t piece = (blockIdx.x - job.row_blocks) * SB_WARPS + warp_in_block(); piece < count;
         piece += warps) {
        graph_hub &hub = job.hubs[job.pieces[piece].hub];
        edge_span span = {&job.layout, graph_of(job, hub.row), memory, job.rows[hub.row],
                          (piece - hub.first_piece) * hub.piece_length};
        span.end = min(span.begin + hub.piece_length, span.row.degree);
        /* With a small fanout, the first digit already rules out all edges of most pieces. */
        if (job.pieces[piece].lowest_digit > span.row.cut >> FIRST_SHIFT) {
            span.end = span.begin;
        }
        work(span, hub, job.pieces[piece]);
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

SB_DEVICE uint32_t lowest_bin(const uint32_t (&bins)[BINS_PER_LANE]) {
    uint32_t lowest = BINS;
    SB_UNROLL
    for (int i = BINS_PER_LANE - 1; i >= 0; i--) {
        lowest = bins[i] > 0 ? own_lane() * BINS_PER_LANE + i : lowest;
    }
    return sb_from_lane(lowest, __ffs(__ballot_sync(SB_ALL_LANES, lowest < BINS)) - 1);
}

SB_DEVICE void select_in_piece(const graph_job &job, edge_span &span, graph_hub &hub,
                               graph_piece &piece) {
    uint32_t bins[BINS_PER_LANE], *shared = hub.bins + own_lane();
    fill_bins(span, bins);
    if (span.row.shift == FIRST_SHIFT) {
        piece.lowest_digit = lowest_bin(bins);
    }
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

SB_DEVICE void write_piece(const graph_job &job, edge_span &span, const graph_hub &hub,
                           const graph_piece *piece) {
    if (kept_of(&span.row, piece->sum) == 0) {
        return;
    }
    edge_tally before = {0, 0};
    for (auto *at = job.pieces + hub.first_piece + own_lane(); at < piece; at += SB_WARP) {
        before.sum += at->sum;
    }
    write_span(span, start_of(job, hub.row), merge_lanes(before).sum);
}

} // namespace
