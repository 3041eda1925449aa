/* The tensors of a call of labor_sample, on any backend. Each has one core axis. */
#pragma once

#include "kernel/problem.h"

enum { OUT_OFFSETS = SB_SLOT_OUTPUT, OUT_NEIGHBOURS, OUT_EDGE_IDS, OUT_PROBS };
enum {
    IN_INDPTR = SB_SLOT_ARGS + INDPTR,
    IN_INDICES = SB_SLOT_ARGS + INDICES,
    IN_NODES = SB_SLOT_ARGS + NODES,
    IN_WEIGHTS = SB_SLOT_ARGS + WEIGHTS,
    SLOTS = SB_SLOT_ARGS + PARAMS
};

/* What all problems share. A job's rows are the nodes of one problem after another. */
typedef struct {
    int64_t problems, nodes, rows;
    int64_t graph_rows, edges;
    int64_t capacity; /* -1: only the offsets are wanted */
    bool weighted, by_chance, has_probs;
    uint8_t types[SLOTS];
    int64_t strides[SLOTS];
} graph_layout;

typedef struct {
    char *data[SLOTS];
    int64_t fanout;
    setup prepared;
    bool valid;
} graph_problem;

static graph_layout layout_of(const sb_job *job) {
    const sb_inner *inner = job->inner;
    graph_layout layout = {job->loop->count, inner[IN_NODES].extents[0]};
    layout.rows = layout.problems * layout.nodes;
    layout.graph_rows = inner[IN_INDPTR].extents[0] - 1;
    layout.edges = inner[IN_INDICES].extents[0];
    layout.capacity = inner[OUT_NEIGHBOURS].rank ? inner[OUT_NEIGHBOURS].extents[0] : -1;
    layout.weighted = inner[IN_WEIGHTS].rank > 0;
    layout.by_chance = job->operands[SB_SLOT_ARGS + METHOD].scalar.words[0] != 0;
    layout.has_probs = inner[OUT_PROBS].rank > 0;
    for (int slot = SB_SLOT_OUTPUT; slot < SLOTS; slot++) {
        layout.types[slot] = job->operands[slot].type;
        layout.strides[slot] = job->operands[slot].last_stride;
    }
    return layout;
}

SB_INLINE void open_problem(sb_problem from, graph_problem *graph) {
    SB_UNROLL
    for (int slot = SB_SLOT_OUTPUT; slot < SLOTS; slot++) {
        graph->data[slot] = sb_problem_data(from, slot);
    }
    graph->fanout = (int64_t)sb_problem_integer(from, FANOUT);
    const bool is_signed = from.operands[SB_SLOT_ARGS + FANOUT].type != SB_UINT64;
    graph->valid = prepare(from, &graph->prepared) && (graph->fanout >= -1 || !is_signed);
}

SB_INLINE int64_t problem_of(const graph_layout *layout, int64_t row) {
    return layout->problems == 1 ? 0 : row / layout->nodes;
}

SB_INLINE char *address_of(const graph_layout *layout, const graph_problem *graph, int slot,
                           int64_t index) {
    char *at = graph->data[slot] + index * layout->strides[slot];
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(at)); /* unknown of a pointer that was read from memory */
#endif
    return at;
}

/* Every integer tensor has 32 or 64 bits. */
SB_INLINE bool is_wide(const graph_layout *layout, int slot) {
    return layout->types[slot] == SB_INT64 || layout->types[slot] == SB_UINT64;
}

SB_INLINE int64_t integer_at(const graph_layout *layout, const graph_problem *graph, int slot,
                             int64_t index) {
    const char *at = address_of(layout, graph, slot, index);
    return is_wide(layout, slot)             ? *(const int64_t *)at
           : layout->types[slot] == SB_INT32 ? (int64_t) * (const int32_t *)at
                                             : (int64_t) * (const uint32_t *)at;
}

SB_INLINE void put_integer(const graph_layout *layout, const graph_problem *graph, int slot,
                           int64_t index, int64_t value) {
    sb_write_integer(is_wide(layout, slot) ? SB_INT64 : SB_INT32,
                     address_of(layout, graph, slot, index), (uint64_t)value);
}

SB_RARE float read_rare_weight(sb_type type, const char *at) {
    return (float)sb_read_double(type, at);
}

SB_INLINE float weight_at(const graph_layout *layout, const graph_problem *graph, int64_t edge) {
    if (!layout->weighted) {
        return 1;
    }
    const sb_type type = (sb_type)layout->types[IN_WEIGHTS];
    const char *at = address_of(layout, graph, IN_WEIGHTS, edge);
    return type == SB_FLOAT32 ? *(const float *)at : read_rare_weight(type, at);
}

/* Writes one edge to the outputs, at a position below the capacity. */
SB_INLINE void put_edge(const graph_layout *layout, const graph_problem *graph, int64_t place,
                        int64_t edge, double scale) {
    put_integer(layout, graph, OUT_NEIGHBOURS, place, integer_at(layout, graph, IN_INDICES, edge));
    put_integer(layout, graph, OUT_EDGE_IDS, place, edge);
    if (layout->has_probs) {
        *(float *)address_of(layout, graph, OUT_PROBS, place) =
            sb_first_lane(chance_of(sb_splat(weight_at(layout, graph, edge)), scale));
    }
}

SB_INLINE void put_padding(const graph_layout *layout, const graph_problem *graph, int64_t place) {
    put_integer(layout, graph, OUT_NEIGHBOURS, place, -1);
    put_integer(layout, graph, OUT_EDGE_IDS, place, -1);
    if (layout->has_probs) {
        *(float *)address_of(layout, graph, OUT_PROBS, place) = -1;
    }
}
