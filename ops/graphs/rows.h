/* The stages that a row, which is one node's list of edges, goes through on any backend.
 *
 * Each stage adds up integers over the edges, so a backend may split a row in any way and merge the
 * results in any order. Each edge has an integer rank, which is recomputed and never stored. In the
 * end the row keeps the edges whose rank is below `cut`, and the first `ties` that equal it. */
#pragma once

#include "graph.h"

enum {
    WEIGHING, /* counts the weights above 0, and finds the largest */
    SUMMING,  /* adds the weights, as multiples of a unit that the largest sets */
    COUNTING, /* counts the ranks below the cut, and above bit 32 those at it */
    /* From here on the number of kept edges is known. */
    SELECTING, /* counts the ranks by their next digit, from the top */
    READY
};
enum { DIGIT_BITS = 8, DIGITS = 32 / DIGIT_BITS, BINS = 1 << DIGIT_BITS };
enum { FIRST_SHIFT = 32 - DIGIT_BITS };

/* The rank of an edge that must not be kept. As a largest weight, it marks a bad weight. */
#define NEVER UINT32_MAX
#define KEEP_ALL ((double)INFINITY)

typedef struct {
    int64_t first; /* edge */
    double scale;  /* see chance_of(); while SUMMING, units to a weight of 1 */
    uint32_t degree, cut, ties;
    uint8_t stage, shift;
    bool bad;
} graph_row;

typedef struct {
    uint64_t sum;
    uint32_t peak;
} edge_tally;

/* The next three return how many edges the row keeps, or 0 while that is unknown. */

/* Picks a row's next stage, once its weights are checked. `candidates` of them are above 0. */
SB_INLINE int64_t plan_row(const graph_layout *layout, int64_t fanout, uint32_t candidates,
                           graph_row *row) {
    const bool takes_all = (uint64_t)fanout >= candidates;
    row->stage = READY;
    if (fanout == 0 || candidates == 0) {
        row->degree = 0;
        return 0;
    }
    if (fanout < 0 || (takes_all && !(layout->by_chance && layout->weighted))) {
        row->scale = KEEP_ALL;
        return candidates;
    }
    if (layout->by_chance) {
        row->stage = layout->weighted ? SUMMING : COUNTING;
        row->scale = layout->weighted ? row->scale : (double)fanout / candidates;
        return 0;
    }
    row->stage = SELECTING;
    row->shift = FIRST_SHIFT;
    row->cut = 0;
    row->ties = (uint32_t)fanout;
    return fanout;
}

/* Finds a node's edges and its first stage. A bad row is treated as having no edges. */
SB_INLINE int64_t open_row(const graph_layout *layout, const graph_problem *graph, int64_t position,
                           graph_row *row) {
    const graph_row bad = {0, 0, 0, NEVER, 0, READY, 0, true};
    const int64_t node = integer_at(layout, graph, IN_NODES, position);
    *row = bad;
    if (!graph->valid || node < 0 || node >= layout->graph_rows) {
        return 0;
    }
    const int64_t first = integer_at(layout, graph, IN_INDPTR, node);
    const int64_t end = integer_at(layout, graph, IN_INDPTR, node + 1);
    if (first < 0 || end < first || end > layout->edges || end - first > INT32_MAX) {
        return 0;
    }
    row->first = first;
    row->degree = (uint32_t)(end - first);
    row->stage = WEIGHING;
    row->bad = false;
    return layout->weighted && end > first ? 0 : plan_row(layout, graph->fanout, row->degree, row);
}

/* The power of two that brings the largest weight times the degree to [2^62, 2^63). */
SB_INLINE double units_for(uint32_t peak, uint32_t degree) {
    const double most = (double)sb_float_of_bits(peak) * degree;
    uint64_t bits;
    memcpy(&bits, &most, sizeof bits);
    bits = ((uint64_t)(2 * 1023 + 62) - (bits >> 52)) << 52;
    double units;
    memcpy(&units, &bits, sizeof units);
    return units;
}

/* Ends any stage before SELECTING. */
SB_INLINE int64_t advance_row(const graph_layout *layout, int64_t fanout, edge_tally tally,
                              graph_row *row) {
    if (row->stage == WEIGHING) {
        row->bad = tally.peak == NEVER;
        row->scale = units_for(tally.peak, row->degree);
        return plan_row(layout, fanout, row->bad ? 0 : (uint32_t)tally.sum, row);
    }
    if (row->stage == SUMMING) {
        row->scale = (double)fanout * row->scale / (double)tally.sum;
        row->stage = COUNTING;
        return 0;
    }
    row->stage = READY;
    return (uint32_t)tally.sum;
}

/* Settles one digit of the radix select. The last edge to keep lies in `bin`, which holds `size`
 * ranks. The lower bins hold `before` ranks together. */
SB_INLINE void narrow_row(uint32_t bin, uint32_t before, uint32_t size, graph_row *row) {
    row->cut += bin << row->shift;
    row->ties -= before;
    if (row->ties == size) {
        row->cut += (1U << row->shift) - 1;
        row->shift = 0;
    }
    row->stage = row->shift == 0 ? READY : SELECTING;
    row->shift -= DIGIT_BITS;
}

/* BINS or more for a rank whose earlier digits are not the cut's. */
SB_INLINE uint32_t bin_of(const graph_row *row, uint32_t rank) {
    return (rank - row->cut) >> row->shift;
}

SB_INLINE void tally_weight(const graph_row *row, float weight, edge_tally *tally) {
    if (row->stage == SUMMING) {
        tally->sum += (uint64_t)(int64_t)((double)weight * row->scale + 0.5);
        return;
    }
    const uint32_t bits =
        weight >= 0 && weight <= FLT_MAX ? sb_bits_of_float(fabsf(weight)) : NEVER;
    tally->sum += weight > 0;
    tally->peak = bits > tally->peak ? bits : tally->peak;
}

SB_INLINE uint64_t count_of_rank(const graph_row *row, uint32_t rank) {
    return (uint64_t)(rank < row->cut) | (uint64_t)(rank == row->cut) << 32;
}

/* How many of a row's first edges are kept, where COUNTING gave `sum` for those edges. */
SB_INLINE uint32_t kept_of(const graph_row *row, uint64_t sum) {
    const uint32_t ties = (uint32_t)(sum >> 32);
    return (uint32_t)sum + (ties < row->ties ? ties : row->ties);
}

SB_INLINE bool needs_draws(const graph_row *row) {
    return row->scale < KEEP_ALL;
}

/* With the method "bernoulli", or where all edges are kept, a rank is either 0 or NEVER. */
SB_INLINE sb_word ranks_of(const graph_layout *layout, const setup *prepared, const graph_row *row,
                           sb_word64 neighbours, sb_real weights) {
    const sb_real never = sb_as_real(sb_splat_word(NEVER));
    sb_real ranks = sb_const(0);
    if (needs_draws(row)) {
        const sb_real u = draw(prepared, neighbours);
        ranks = layout->by_chance  ? sb_select(u <= chance_of(weights, row->scale), ranks, never)
                : layout->weighted ? sb_as_real(weighted_rank_of(u, weights))
                                   : sb_as_real(rank_of(u));
    }
    return sb_as_word(sb_select(weights > 0, ranks, never));
}

/* The last pass has a work item for each offset, and one for each entry of the capacity. */
SB_INLINE int64_t closing_items(const graph_layout *layout) {
    return layout->nodes + 1 + (layout->capacity > 0 ? layout->capacity : 0);
}

/* Writes one of a problem's offsets; the arrays begin at its first row. Returns whether the row
 * that ends there is bad, or lacks room in the outputs or in the offsets' type. */
SB_INLINE bool close_row(const graph_layout *layout, const graph_problem *graph,
                         const graph_row *rows, const int64_t *starts, int64_t position) {
    const int64_t offset = starts[position] - starts[0];
    const bool fits = is_wide(layout, OUT_OFFSETS) || offset <= INT32_MAX;
    put_integer(layout, graph, OUT_OFFSETS, position, fits ? offset : -1);
    const bool overflows = layout->capacity >= 0 && offset > layout->capacity;
    return position > 0 && (rows[position - 1].bad || !fits ||
                            (overflows && starts[position] > starts[position - 1]));
}
