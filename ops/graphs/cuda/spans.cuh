/* What a warp of the neighbour driver does with adjacent edges of one row. Every lane calls these
 * with the same span, and gets the same result. */
#pragma once

#include "../rows.h"
#include "cuda/scan.cuh"

namespace {

constexpr unsigned TILE = 512; /* ranks that a warp holds at once */
constexpr int BINS_PER_LANE = BINS / SB_WARP;

SB_DEVICE unsigned own_lane() {
    return threadIdx.x % SB_WARP;
}

/* The shuffle tells the compiler that this value is the same in all lanes of the warp. */
SB_DEVICE unsigned warp_in_block() {
    return __shfl_sync(SB_ALL_LANES, threadIdx.x / SB_WARP, 0);
}

struct __align__(16) warp_memory {
    uint32_t bins[BINS];
    uint32_t ranks[TILE]; /* a lane reads only those that it wrote */
};

SB_DEVICE warp_memory *block_memory() {
    __shared__ warp_memory of_warps[SB_WARPS];
    return of_warps;
}

SB_DEVICE warp_memory *own_memory() {
    return &block_memory()[warp_in_block()];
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
    warp_memory *memory;
    graph_row row;
    uint32_t begin, end;
    uint32_t held = NEVER; /* where the tile of ranks begins */
};

SB_DEVICE void prefetch_edge(const graph_layout *layout, const graph_problem *graph, int64_t edge) {
    asm volatile("prefetch.L2 [%0];" ::"l"(address_of(layout, graph, IN_INDICES, edge)));
    if (layout->weighted) {
        asm volatile("prefetch.L2 [%0];" ::"l"(address_of(layout, graph, IN_WEIGHTS, edge)));
    }
}

/* Each neighbour is loaded a round ahead, as halves that nothing touches until then. */
SB_DEVICE void hold_ranks(edge_span &span, uint32_t at, uint32_t count) {
    if (span.held == at) {
        return;
    }
    span.held = at;
    const graph_layout *layout = span.layout;
    const int64_t first = span.row.first + at;
    if (count > 2 * SB_WARP && own_lane() * (TILE / SB_WARP) < count) {
        prefetch_edge(layout, span.graph, first + own_lane() * (TILE / SB_WARP));
    }
    const setup prepared = span.graph->prepared;
    const bool wide = is_wide(layout, IN_INDICES);
    const uint32_t sign = layout->types[IN_INDICES] == SB_INT32 ? UINT32_MAX : 0;
    const char *source = address_of(layout, span.graph, IN_INDICES, first + own_lane());
    uint32_t low = 0, high = 0;
    const auto load = [&](uint32_t i) {
        if (i < count) {
            low = __ldg(reinterpret_cast<const uint32_t *>(source));
        }
        if (i < count && wide) {
            high = __ldg(reinterpret_cast<const uint32_t *>(source) + 1);
        }
        source += SB_WARP * layout->strides[IN_INDICES];
    };
    load(own_lane());
#pragma unroll 1
    for (uint32_t round = 0; round < count; round += SB_WARP) {
        const uint32_t i = round + own_lane();
        const uint64_t neighbour = sb_join_limbs(low, high | (sign & (0 - (low >> 31))));
        load(i + SB_WARP);
        const float weight = i < count ? weight_at(layout, span.graph, first + i) : 0;
        span.memory->ranks[i] = ranks_of(layout, &prepared, &span.row, neighbour, weight);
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
            visit(at + round + own_lane(), span.memory->ranks[round + own_lane()]);
        }
    }
}

SB_DEVICE uint64_t count_span(edge_span &span) {
    edge_tally tally = {0, 0};
    visit_ranks(span,
                [&](uint32_t, uint32_t rank) { tally.sum += count_of_rank(&span.row, rank); });
    return merge_lanes(tally).sum;
}

/* For the stages before SELECTING. */
SB_DEVICE edge_tally tally_span(edge_span &span) {
    if (span.row.stage == COUNTING) {
        return {count_span(span), 0};
    }
    edge_tally tally = {0, 0};
#pragma unroll 2
    for (uint32_t i = span.begin + own_lane(); i < span.end; i += SB_WARP) {
        tally_weight(&span.row, weight_at(span.layout, span.graph, span.row.first + i), &tally);
    }
    return merge_lanes(tally);
}

/* Each lane gets adjacent bins. */
SB_DEVICE void fill_bins(edge_span &span, uint32_t (&bins)[BINS_PER_LANE]) {
    uint32_t *own = static_cast<uint32_t *>(
        __builtin_assume_aligned(span.memory->bins + own_lane() * BINS_PER_LANE, 16));
    SB_UNROLL
    for (int i = 0; i < BINS_PER_LANE; i++) {
        own[i] = 0;
    }
    __syncwarp();
    visit_ranks(span, [&](uint32_t, uint32_t rank) {
        if (rank != NEVER && bin_of(&span.row, rank) < BINS) {
            atomicAdd(span.memory->bins + bin_of(&span.row, rank), 1);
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

/* `sum` is what the stage COUNTING gave for the row's edges before the span. */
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
