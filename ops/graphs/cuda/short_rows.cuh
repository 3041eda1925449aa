/* The short rows of the neighbour driver, a few dozen to a block. */
#pragma once

#include "job.cuh"

namespace {

constexpr int64_t MOST_ROWS = 64; /* of a block */
/* A row up to this long would leave most of a warp idle. */
constexpr unsigned TINY_ROW = SB_WARP;
static_assert(MOST_ROWS * TINY_ROW <= SB_WARPS * TILE);

struct block_rows {
    graph_row rows[MOST_ROWS];
    int64_t starts[MOST_ROWS];
    const graph_problem *graphs[MOST_ROWS];
    int64_t first;
    unsigned count, next;
};

/* Loads the block's rows. A hub is loaded as an empty row, since other blocks handle it. */
SB_DEVICE void fetch_rows(const graph_job &job, bool placed, block_rows &held) {
    const int64_t first = int64_t{blockIdx.x} * job.block_rows, row = first + threadIdx.x;
    const unsigned count = min(int64_t{job.block_rows}, job.layout.rows - first);
    if (threadIdx.x < count) {
        const graph_problem *graph = held.graphs[threadIdx.x] = graph_of(job, row);
        graph_row own = job.rows[row];
        own.degree = own.degree > share_of(job) ? 0 : own.degree;
        held.rows[threadIdx.x] = own;
        held.starts[threadIdx.x] = placed ? start_of(job, row) : 0;
        if (own.degree > 0) {
            prefetch_edge(&job.layout, graph, own.first);
            prefetch_edge(&job.layout, graph, own.first + min(own.degree - 1, SB_WARP));
        }
    }
    if (threadIdx.x == 0) {
        held.first = first;
        held.count = count;
        held.next = 0;
    }
    __syncthreads();
}

/* Calls work(span, i) for the rows longer than `skipped`. A warp takes the next whenever it is
 * free, as their lengths differ widely. */
template <class Work>
SB_DEVICE void share_out_rows(const graph_job &job, block_rows &held, unsigned skipped, Work work) {
    static_assert(MOST_ROWS == 2 * SB_WARP);
    const auto wanted = [&](unsigned i) {
        return __ballot_sync(SB_ALL_LANES, i < held.count && held.rows[i].degree > skipped);
    };
    uint64_t rest = sb_join_limbs(wanted(own_lane()), wanted(own_lane() + SB_WARP));
    warp_memory *memory = own_memory();
    for (unsigned passed = 0; rest;) {
        const unsigned turn =
            __shfl_sync(SB_ALL_LANES, own_lane() == 0 ? atomicAdd(&held.next, 1) : 0, 0);
        for (; passed < turn; passed++) {
            rest &= rest - 1;
        }
        if (rest) {
            const int i = __ffsll(rest) - 1;
            edge_span span = {&job.layout, held.graphs[i],     memory, held.rows[i],
                              0,           held.rows[i].degree};
            work(span, i);
        }
    }
}

SB_DEVICE void size_short_rows(const graph_job &job) {
    __shared__ block_rows held;
    fetch_rows(job, false, held);
    share_out_rows(job, held, 0, [&](edge_span &span, int i) {
        while (span.row.stage <= COUNTING) {
            const int64_t count =
                advance_row(&job.layout, span.graph->fanout, tally_span(span), &span.row);
            if (own_lane() == 0) {
                job.rows[held.first + i] = span.row;
                job.starts[held.first + i] = count;
            }
        }
    });
}

/* The edges of a block's tiny rows, end to end. Their ranks lie in the warps' memory. */
struct tiny_edges {
    uint16_t begins[MOST_ROWS];
    uint8_t owners[MOST_ROWS * TINY_ROW];
    uint32_t kept[MOST_ROWS * TINY_ROW / SB_WARP]; /* a bit for each */
};

/* Returns the number of edges. */
SB_DEVICE unsigned line_up(const block_rows &held, tiny_edges &tiny) {
    unsigned degree = threadIdx.x < held.count ? held.rows[threadIdx.x].degree : 0, total;
    degree = degree > TINY_ROW ? 0 : degree;
    const unsigned begin = sb_block_scan(degree, total);
    if (threadIdx.x < held.count) {
        tiny.begins[threadIdx.x] = begin;
    }
    for (unsigned i = 0; i < degree; i++) {
        tiny.owners[begin + i] = threadIdx.x;
    }
    __syncthreads();
    return total;
}

/* In a row that is still SELECTING, by counting the edges that beat this one. */
SB_DEVICE bool is_kept(const graph_row &row, const uint32_t *ranks, unsigned position) {
    const uint32_t rank = ranks[position];
    if (row.stage == READY || rank == NEVER) {
        return rank != NEVER;
    }
    unsigned better = 0;
#pragma unroll 4
    for (unsigned i = 0; i < row.degree; i++) {
        better += ranks[i] < rank + (i < position);
    }
    return better < row.ties;
}

/* The range lies within one tiny row, so it spans at most two words of `kept`. */
SB_DEVICE unsigned kept_between(const tiny_edges &tiny, unsigned begin, unsigned end) {
    const uint32_t from_begin =
        __funnelshift_r(tiny.kept[begin / SB_WARP], tiny.kept[end / SB_WARP], begin);
    return __popc(from_begin & ((1U << (end - begin)) - 1));
}

/* A thread for each edge. */
SB_DEVICE void write_tiny_rows(const graph_layout *layout, const block_rows &held) {
    __shared__ tiny_edges tiny;
    uint32_t *ranks = reinterpret_cast<uint32_t *>(block_memory());
    const unsigned total = line_up(held, tiny);
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < total; at += SB_THREADS) {
        const unsigned i = tiny.owners[at];
        const graph_problem *graph = held.graphs[i];
        const int64_t edge = held.rows[i].first + (at - tiny.begins[i]);
        ranks[at] =
            ranks_of(layout, &graph->prepared, &held.rows[i],
                     integer_at(layout, graph, IN_INDICES, edge), weight_at(layout, graph, edge));
    }
    __syncthreads();
#pragma unroll 1
    for (unsigned at = threadIdx.x; at - own_lane() < total; at += SB_THREADS) {
        const unsigned i = tiny.owners[min(at, total - 1)], begin = tiny.begins[i];
        tiny.kept[at / SB_WARP] = __ballot_sync(
            SB_ALL_LANES, at < total && is_kept(held.rows[i], ranks + begin, at - begin));
    }
    __syncthreads();
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < total; at += SB_THREADS) {
        const unsigned i = tiny.owners[at], begin = tiny.begins[i];
        const int64_t place = held.starts[i] + kept_between(tiny, begin, at);
        if ((tiny.kept[at / SB_WARP] >> own_lane() & 1) && place < layout->capacity) {
            put_edge(layout, held.graphs[i], place, held.rows[i].first + (at - begin),
                     held.rows[i].scale);
        }
    }
}

SB_DEVICE void write_short_rows(const graph_job &job) {
    __shared__ block_rows held;
    fetch_rows(job, true, held);
    write_tiny_rows(&job.layout, held);
    share_out_rows(job, held, TINY_ROW, [&](edge_span &span, int i) {
        while (span.row.stage == SELECTING) {
            uint32_t bins[BINS_PER_LANE];
            fill_bins(span, bins);
            pick_bin(bins, span.row);
        }
        write_span(span, held.starts[i], 0);
    });
}

} // namespace
