/* What a kernel of the row driver is written against; drivers/rows.h has the contract. */
#pragma once

#include "kernel.h"
#include "lanes/odds.h"

enum {
    SB_MAX_SUMS = 5,
    SB_MAX_KEPT = 3,
    SB_MAX_FACTORS = 4,
    SB_AT_LABEL = SB_MAX_FACTORS - 1 /* the factor that is the result in the label's column */
};

typedef struct {
    sb_real input[SB_MAX_INPUTS];
    sb_real peak[SB_MAX_INPUTS]; /* the row's largest, NaNs aside */
    sb_real shared;              /* from the SB_ROLE_COLUMNS tensor, or else 1 */
    /* Edges come from the SB_ROLE_EDGES tensor, or else are 0, 1, 2, ... These are the column's
     * left one, the way to its right one, and what the op's at_edge() gave for each. */
    sb_real left, width;
    sb_real at_left, at_right;
    bool fast_path; /* as in sb_element; never true with either of those tensors */
} sb_column;

/* What is known of a row once it has been read. */
typedef struct {
    sb_real sums[SB_MAX_SUMS];
    sb_real peak[SB_MAX_INPUTS];
    sb_real label_input, label_shared; /* the first input and `shared` in the label's column */
} sb_row_totals;

/* An element of any type, without a copy of the switch over them for every read on a GPU. */
SB_RARE sb_scalar sb_read_entry(int type, const char *at) {
    return (sb_scalar)sb_read_double((sb_type)type, at);
}

/* Entries of an SB_ROLE_EDGES tensor, at a whole number in [0, columns] for each lane. */
SB_INLINE sb_real sb_edges_at(const sb_args *args, int param, sb_real index) {
    const sb_operand *edges = &args->operands[param];
    sb_scalar lanes[SB_LANES];
    sb_store(lanes, index);
    for (int lane = 0; lane < SB_LANES; lane++) {
        const char *at = edges->data + (int64_t)lanes[lane] * edges->last_stride;
        lanes[lane] = sb_read_entry(edges->type, at);
    }
    return sb_load(lanes);
}
