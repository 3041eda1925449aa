/* What a warp of the neighbour driver does with adjacent edges of one row. Every lane calls these
 * with the same span, and gets the same result. */
#include "scan.cuh"

namespace {

constexpr int WARPS = SB_THREADS / SB_WARP;
constexpr unsigned TILE = 512; /* ranks that a warp holds at once */
constexpr int BINS_PER_LANE = BINS / SB_WARP;

SB_DEVICE unsigned own_lane() {
    return threadIdx.x % SB_WARP;
}

/* A lane reads only the ranks that it wrote. */
SB_DEVICE uint32_t *warp_ranks() {
    __shared__ uint32_t ranks[WARPS][TILE];
    return ranks[threadIdx.x / SB_WARP];
}

SB_DEVICE uint32_t *warp_bins() {
    __shared__ __align__(16) uint32_t bins[WARPS][BINS];
    return bins[threadIdx.x / SB_WARP];
}

SB_DEVICE edge_tally merge_lanes(edge_tally tally) {
    SB_UNROLL
    for (int distance = 1; distance < SB_WARP; distance *= 2) {
        tally.sum += __shfl_xor_sync(SB_ALL_LANES, tally.sum, distance);
        tally.peak = max(tally.peak, __shfl_xor_sync(SB_ALL_LANES, tally.peak, distance));
    }
    return tally;
}

struct edge_span {
    const graph_layout *layout;
    const graph_problem *graph;
    graph_row row;
    uint32_t begin, end;
    uint32_t held = NEVER; /* where the tile in warp_ranks() begins */
};

/* One load from each lane covers a tile, so that its later rounds find their edges in the cache. */
SB_DEVICE void prefetch_tile(const edge_span &span, uint32_t at, int slot) {
    const uint32_t own = at + own_lane() * (TILE / SB_WARP);
    if (own < span.end) {
        asm volatile("prefetch.global.L2 [%0];" ::"l"(
            address_of(span.layout, span.graph, slot, span.row.first + own)));
    }
}

SB_DEVICE void hold_ranks(edge_span &span, uint32_t at, uint32_t count) {
    if (span.held == at) {
        return;
    }
    span.held = at;
    if (count > SB_WARP) {
        prefetch_tile(span, at, IN_INDICES);
        if (span.layout->weighted) {
            prefetch_tile(span, at, IN_WEIGHTS);
        }
    }
    const setup prepared = span.graph->prepared;
#pragma unroll 1
    for (uint32_t i = own_lane(); i < count; i += SB_WARP) {
        const int64_t edge = span.row.first + at + i;
        warp_ranks()[i] = ranks_of(span.layout, &prepared, &span.row,
                                   integer_at(span.layout, span.graph, IN_INDICES, edge),
                                   weight_at(span.layout, span.graph, edge));
    }
}

/* Calls visit(position in the row, rank) in all lanes; those past the end have the rank NEVER. */
template <class Visit> SB_DEVICE void visit_ranks(edge_span &span, Visit visit) {
#pragma unroll 1
    for (uint32_t at = span.begin; at < span.end; at += TILE) {
        const uint32_t count = min(span.end - at, TILE);
        hold_ranks(span, at, count);
#pragma unroll 1
        for (uint32_t round = 0; round < count; round += SB_WARP) {
            const uint32_t i = round + own_lane();
            visit(at + i, i < count ? warp_ranks()[i] : NEVER);
        }
    }
}

/* For any stage but SELECTING. A row that is READY is counted. */
SB_DEVICE edge_tally tally_span(edge_span &span) {
    edge_tally tally = {0, 0};
    if (span.row.stage >= COUNTING) {
        visit_ranks(span,
                    [&](uint32_t, uint32_t rank) { tally.sum += count_of_rank(&span.row, rank); });
    } else {
#pragma unroll 2
        for (uint32_t i = span.begin + own_lane(); i < span.end; i += SB_WARP) {
            tally_weight(&span.row, weight_at(span.layout, span.graph, span.row.first + i), &tally);
        }
    }
    return merge_lanes(tally);
}

/* Each lane gets adjacent bins. */
SB_DEVICE void fill_bins(edge_span &span, uint32_t (&bins)[BINS_PER_LANE]) {
    uint32_t *own = static_cast<uint32_t *>(
        __builtin_assume_aligned(warp_bins() + own_lane() * BINS_PER_LANE, 16));
    SB_UNROLL
    for (int i = 0; i < BINS_PER_LANE; i++) {
        own[i] = 0;
    }
    __syncwarp();
    visit_ranks(span, [&](uint32_t, uint32_t rank) {
        if (rank != NEVER && bin_of(&span.row, rank) < BINS) {
            atomicAdd(warp_bins() + bin_of(&span.row, rank), 1);
        }
    });
    __syncwarp();
    SB_UNROLL
    for (int i = 0; i < BINS_PER_LANE; i++) {
        bins[i] = own[i];
    }
}

SB_DEVICE void pick_bin(const uint32_t (&bins)[BINS_PER_LANE], graph_row &row) {
    uint32_t own = 0, total;
    SB_UNROLL
    for (int i = 0; i < BINS_PER_LANE; i++) {
        own += bins[i];
    }
    uint32_t before = sb_warp_scan(own, total), bin = own_lane() * BINS_PER_LANE, size = bins[0];
    const int holder = 31 - __clz(__ballot_sync(SB_ALL_LANES, before < row.ties));
    SB_UNROLL
    for (int i = 1; i < BINS_PER_LANE; i++) {
        if (before + size < row.ties) {
            before += size;
            size = bins[i];
            bin++;
        }
    }
    narrow_row(sb_from_lane(bin, holder), sb_from_lane(before, holder), sb_from_lane(size, holder),
               &row);
}

/* `sum` is the COUNTING of the row's edges before the span. */
SB_DEVICE void write_span(edge_span &span, int64_t row_start, uint64_t sum) {
    const unsigned earlier = (1U << own_lane()) - 1;
    uint32_t kept = kept_of(&span.row, sum), ties = static_cast<uint32_t>(sum >> 32);
    visit_ranks(span, [&](uint32_t position, uint32_t rank) {
        const unsigned tied = __ballot_sync(SB_ALL_LANES, rank == span.row.cut);
        const bool keeps = rank < span.row.cut ||
                           (rank == span.row.cut && ties + __popc(tied & earlier) < span.row.ties);
        const unsigned keepers = __ballot_sync(SB_ALL_LANES, keeps);
        const int64_t place = row_start + kept + __popc(keepers & earlier);
        if (keeps && place < span.layout->capacity) {
            put_edge(span.layout, span.graph, place, span.row.first + position, span.row.scale);
        }
        kept += __popc(keepers);
        ties += __popc(tied);
    });
}

} // namespace
