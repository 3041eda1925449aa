#include <float.h>
#include <inttypes.h>
#include <samebits/inquiry.h>
#include <string.h>

#include "../id_params.h"
#include "params.h"

enum { OUT_OFFSETS, OUT_NEIGHBOURS, OUT_EDGE_IDS, OUT_PROBS };
enum { EXACT, BERNOULLI };

static const char *rule(sb_shaping *call) {
    const bool narrow = sb_type_of(call->args[INDPTR].as.tensor->dtype) == SB_INT32;
    call->outputs[OUT_OFFSETS].type = narrow ? SB_INT32 : SB_INT64;
    call->outputs[OUT_EDGE_IDS].type = narrow ? SB_INT32 : SB_INT64;
    call->outputs[OUT_NEIGHBOURS].type = sb_type_of(call->args[INDICES].as.tensor->dtype);
    return NULL;
}

static bool is_bernoulli(sb_value method) {
    static const char name[] = "bernoulli";
    return method.kind == SB_TEXT ? method.as.text.length == sizeof name - 1 &&
                                        memcmp(method.as.text.bytes, name, sizeof name - 1) == 0
                                  : sb_scalar_of(method) == BERNOULLI;
}

static const char *check(const sb_value *args) {
    return sb_scalar_of(args[PROBS]) == 1 && !is_bernoulli(args[METHOD])
               ? "method \"bernoulli\" to give probs"
               : NULL;
}

/* The row is sound, so its edges have found no room. */
static bool explain_room(sb_inquiry *inquiry) {
    const int offsets = SB_SLOT_OUTPUT + OUT_OFFSETS;
    const double needed = inquiry->read(inquiry, offsets, inquiry->entries[offsets] - 1);
    return needed < 0
               ? inquiry->blame(
                     inquiry, SB_NO_SLOT, 0,
                     "indptr is int32; needs int64, as the sample has 2^31 edges or more")
               : inquiry->blame(inquiry, SB_SLOT_ARGS + CAPACITY, 0, "at least %.0f", needed);
}

static bool explain(sb_inquiry *inquiry) {
    const int indptr = SB_SLOT_ARGS + INDPTR, weights = SB_SLOT_ARGS + WEIGHTS;
    const int64_t rows = inquiry->entries[indptr] - 1;
    const int64_t edges = inquiry->entries[SB_SLOT_ARGS + INDICES];
    const double node = inquiry->read(inquiry, SB_SLOT_ARGS + NODES, inquiry->row);
    if (!(node >= 0 && node < (double)rows)) {
        return inquiry->blame(inquiry, SB_SLOT_ARGS + NODES, inquiry->row,
                              "a row of indptr, in [0, %" PRId64 ")", rows);
    }
    int64_t ends[2];
    for (int end = 0; end < 2; end++) {
        const double offset = inquiry->read(inquiry, indptr, (int64_t)node + end);
        if (!(offset >= 0 && offset <= (double)edges)) {
            return inquiry->blame(inquiry, indptr, (int64_t)node + end,
                                  "an offset in [0, %" PRId64 "], the length of indices", edges);
        }
        ends[end] = (int64_t)offset;
    }
    if (ends[1] < ends[0] || ends[1] - ends[0] > INT32_MAX) {
        return inquiry->blame(inquiry, indptr, (int64_t)node + 1,
                              "%s, and the one before is %" PRId64,
                              ends[1] < ends[0] ? "offsets that do not fall"
                                                : "an offset that leaves the row under 2^31 edges",
                              ends[0]);
    }
    for (int64_t edge = ends[0]; inquiry->entries[weights] > 0 && edge < ends[1]; edge++) {
        const float weight = (float)inquiry->read(inquiry, weights, edge);
        if (!(weight >= 0 && weight <= FLT_MAX)) {
            return inquiry->blame(inquiry, weights, edge, "a finite number >= 0 as float32");
        }
    }
    return explain_room(inquiry);
}

#define ID_TENSOR(name, core_axes, summary, ...)                                                   \
    SB_PARAM(name, summary, SB_ROLE_TENSOR, SB_PRECISION_INT64, SB_PARAM_REQUIRED,                 \
             .axes = (core_axes),                                                                  \
             .types = SB_TYPE_BIT(SB_INT32) | SB_TYPE_BIT(SB_INT64) | SB_TYPE_BIT(SB_UINT32) |     \
                      SB_TYPE_BIT(SB_UINT64),                                                      \
             SB_EXAMPLE(__VA_ARGS__))

SB_DEFINE_OP(
        .name = "labor_sample", .version = 1,
        .summary = "Samples the neighbours of nodes in a CSR graph, and returns (offsets, "
                   "neighbours, edge_ids). Each neighbour has one draw from id_uniform, so "
                   "different nodes tend to pick the same neighbours.",
        .form = SB_FORM_SHAPED, .types = SB_TYPE_BIT(SB_FLOAT32), .default_type = SB_FLOAT32,
        .params = SB_PARAMS(
            [INDPTR] = ID_TENSOR("indptr", "rows+1",
                                 "The graph's row pointers. Node v has the edges from indptr[v] up "
                                 "to indptr[v + 1].",
                                 0, 600, .axes = "17", .kind = SB_EXAMPLE_OFFSETS),
            [INDICES] = ID_TENSOR("indices", "edges", "The neighbour that each edge leads to.", 0,
                                  999, .axes = "600"),
            [NODES] = ID_TENSOR("nodes", "nodes", "The nodes whose neighbours are sampled.", 0, 15,
                                .axes = "300"),
            [FANOUT] = SB_PARAM("fanout", "How many edges each node keeps. With -1 it keeps all.",
                                SB_ROLE_PARAMETER, SB_PRECISION_INT64, SB_PARAM_REQUIRED,
                                .domain = {"an integer >= -1", -1, HUGE_VAL, 0, 0},
                                SB_EXAMPLE(1, 30)),
            [SEED] = ID_SEED_PARAMS,
            [WEIGHTS] = SB_PARAM("weights", "Each edge's weight, read as float32.", SB_ROLE_TENSOR,
                                 .flags = SB_PARAM_OPTIONAL, .domain = SB_NON_NEGATIVE,
                                 .axes = "edges", SB_EXAMPLE(0, 2, .sets = 2, .axes = "600")),
            [METHOD] = SB_PARAM("method",
                                "For an edge with the draw u and the weight w, \"exact\" keeps the "
                                "fanout edges with the smallest -ln(1 - u) / w. \"bernoulli\" "
                                "keeps each edge where u <= fanout * w / the node's total weight.",
                                SB_ROLE_CHOICE, .choices = SB_CHOICES("exact", "bernoulli")),
            [CAPACITY] =
                SB_PARAM("capacity",
                         "The length of neighbours and edge_ids, which are padded with -1. Without "
                         "it, the call waits for the device to count the edges.",
                         SB_ROLE_COUNT, .flags = SB_PARAM_OPTIONAL | SB_PARAM_FOUND_SIZE,
                         SB_EXAMPLE(12000, 12000)),
            [PROBS] = SB_PARAM("probs", "Whether to return each edge's inclusion probability too.",
                               SB_ROLE_FLAG)),
        .outputs = SB_OUTPUTS(SB_OUTPUT("offsets", "nodes+1", SB_OUTPUT_TYPED),
                              SB_OUTPUT("neighbours", "capacity", SB_OUTPUT_TYPED),
                              SB_OUTPUT("edge_ids", "capacity", SB_OUTPUT_TYPED),
                              SB_OUTPUT("probs_out", "capacity", .when = "probs")),
        .needs = "each of nodes to be a row of indptr; its offsets in indptr not to fall, to lie "
                 "within indices and to span under 2^31 edges; and room for its edges in capacity",
        .check = check, .explain = explain, .rule = rule);
